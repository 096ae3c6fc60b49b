// A tenant with something on every page of the dashboard.
import type { Code } from './bundles.ts';
import { requestCallApproval } from './call-approvals.ts';
import { bodyOf, type Answer } from './http.ts';
import type { Backend } from './loopback.ts';
import { addPerson, connectAgent } from './people.ts';
import type { Stack, TestServer } from './stack.ts';

interface Sampling {
  backend: Backend;
  /** Ends every name, description, log line and result. */
  suffix: string;
}

function connector({ backend, suffix }: Sampling, version: number): Code {
  return {
    source: `import * as sdk from '@mcpfusion/core';
      const say = (text) => text + ${JSON.stringify(suffix)};
      const f = sdk.initMCPFusion();
      const Invoice = sdk.defineModel('Invoice', (m) => m.casts({ id: m.string(), customer: m.string(), cents: m.number(say('euro cents')) }));
      const presenter = sdk.createPresenter('Invoice').schema(Invoice)
        .ui((invoice) => [sdk.ui.markdown(say('**' + invoice.id + '** is open'))])
        .suggest(() => [sdk.suggest('invoices.void', say('It has not been paid'))]);
      const registry = f.registry();
      registry.registerAll(
        f.query('invoices.get').describe(say(${version} > 1 ? 'Get an invoice by its id' : 'Get one invoice'))
          .withString('id', say('Such as INV-1')).withOptionalEnum('currency', ['EUR', say('USD')], 'To convert to')
          .returns(presenter).handle(async ({ id }) => {
            console.log(say('Looking up ' + id));
            await fetch('${backend.url}/invoices');
            if (id === 'INV-0') throw new Error(say('The ledger is closed'));
            return { id, customer: say('Example Ltd'), cents: 45000 };
          }),
        f.mutation(${version} > 1 ? 'invoices.cancel' : 'invoices.void').describe(say('Void an open invoice')).handle(() => 'done'),
      );
      sdk.startServer({
        name: say('billing'), version: '1.${version}.0', registry,
        credentials: { LEDGER_KEY: { label: say('Key of the ledger') }, TAX_KEY: { label: say('Key of the tax service') } },
        prompts: [f.prompt('reminder', { description: say('Draft a reminder'), args: { tone: { enum: ['firm'] } }, handler: () => ({ messages: [] }) })],
        resources: [f.resource('terms', { uri: 'billing://terms', description: say('Terms of payment'), handler: () => '30 days' })],
      });`,
  };
}

export interface Sample {
  server: TestServer;
  /** For the pages whose paths have a parameter. */
  ids: {
    tenantId: string;
    serverId: string;
    deploymentId: string;
    callId: string;
    callApprovalId: string;
    logId: string;
  };
}

export async function createSample(stack: Stack, sampling: Sampling): Promise<Sample> {
  const { backend, suffix } = sampling;
  const api = async (method: string, path: string, body?: object): Promise<Answer['body']> =>
    bodyOf(await stack.api(method, path, body));
  const say = (text: string): string => text + suffix;
  const tenantId = await stack.createTenant(say('Payments'));
  const server = await stack.deploy(connector(sampling, 1), { tenantId });
  const [tenant, own] = [`/tenants/${tenantId}`, `/servers/${server.id}`];

  const person = await addPerson(stack, tenantId, 'developer');
  bodyOf(await person.api('PATCH', '/me', { name: say('Test developer') }));
  await api('PATCH', own, { name: say('billing'), approval: 'risky' });
  await api('PUT', `${own}/secrets/LEDGER_KEY`, { value: 'sample-ledger-key', hosts: ['ledger.example.com'] });
  await api('POST', `${own}/access`, { personId: person.id, tools: ['invoices.*'] });
  await connectAgent(stack, person, server.url);
  await api('PUT', `${own}/policy`, {
    limits: [{ limit: 6000, windowMs: 60_000, per: 'principal' }],
    dlp: [
      { detector: 'card', action: 'redact' },
      { name: 'staff_id', pattern: 'EMP-\\d{6}<b>', action: 'block' },
    ],
    auditedArguments: [{ tools: ['invoices.*'], fields: ['id'] }],
  });
  await api('POST', `${tenant}/tokens`, { name: say('terraform'), role: 'admin' });
  await api('POST', `${tenant}/invitations`, { email: 'viewer@example.com', role: 'viewer' });
  await api('POST', `${tenant}/issuers`, { issuer: 'https://login.example.com', jwksUrl: `${backend.url}/keys` });
  await api('POST', `${tenant}/kill-switches`, {
    serverId: server.id,
    tool: 'invoices.void',
    reason: say('Month-end close'),
  });
  await api('POST', `${tenant}/sinks`, { kind: 'webhook', name: say('Security team'), url: `${backend.url}/audit` });

  const { token } = await api('POST', `${own}/tokens`, {
    kind: 'agent',
    name: say('support-agent'),
    tools: ['invoices.*'],
  });
  const callTool = (name: string, args: object): Promise<Answer> =>
    server.rpc('tools/call', { name, arguments: args }, { token });
  await callTool('invoices_void', {});
  await callTool('invoices_get', { id: 'INV-0' });
  const callId = (await callTool('invoices_get', { id: 'INV-1' })).headers.get('fusegate-call-id') ?? '';

  const callApprovalId = await requestCallApproval(stack, server, 'invoices_get', { id: say('INV-2') });

  await server.upload(connector(sampling, 2));
  const { hold } = await api('GET', `${own}/hold`);
  return {
    server,
    ids: { tenantId, serverId: server.id, deploymentId: hold.deployment.id, callId, callApprovalId, logId: tenantId },
  };
}
