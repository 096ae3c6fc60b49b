import { useState, type ReactNode } from 'react';
import { ApiError, call } from '../../../api/client.ts';
import { NothingDeployed } from '../../../parts/deployment.tsx';
import { Effect, useOffer, type Tool } from '../../../parts/offer.tsx';
import { useCan, useMe, useServer } from '../../../shell/scope.ts';
import { Json } from '../../../ui/code.tsx';
import { Confirm } from '../../../ui/dialog.tsx';
import { Input, Select, TextArea } from '../../../ui/fields.tsx';
import { useFilter } from '../../../ui/filters.tsx';
import { Form } from '../../../ui/form.tsx';
import { Card, Notice } from '../../../ui/layout.tsx';
import { Empty, Loaded } from '../../../ui/states.tsx';
import type { Values } from '../../../ui/values.ts';
import { listParameters, readArguments, show, type Parameter } from './parameters.ts';
import { Perception } from './perception.tsx';
import { runTool, type Run } from './run.ts';

type Outcome = { run: Run } | { denial: string } | undefined;

function ParameterField({ parameter, index }: { parameter: Parameter; index: number }): ReactNode {
  const { name, kind, required, description, fallback, choices, schema } = parameter;
  const field = { name: `argument-${index}`, label: name, optional: !required, hint: description };
  if (kind === 'choice') {
    const options = choices.map((choice, at) => [String(at), show(choice)] as const);
    return <Select {...field} options={[['', required ? 'Choose one' : 'Not set'], ...options]} />;
  }
  if (kind === 'json') {
    return (
      <div className="stack tight">
        <TextArea {...field} placeholder={fallback ?? 'JSON'} />
        <details>
          <summary>Its schema</summary>
          <Json label="schema" value={schema} />
        </details>
      </div>
    );
  }
  return <Input {...field} placeholder={fallback} {...(kind === 'number' && { type: 'number', step: 'any' })} />;
}

function Denial({ text, onGranted }: { text: string; onGranted: () => void }): ReactNode {
  const { id: serverId, tenantId } = useServer();
  const { id: personId, memberships } = useMe();
  const isMember = memberships.some((membership) => membership.tenantId === tenantId);
  async function grant(): Promise<void> {
    if (!isMember) await call('POST /tenants/{tenantId}/members', { tenantId, body: { personId, role: 'user' } });
    await call('POST /servers/{serverId}/access', { serverId, body: { personId, tools: ['*'] } });
  }
  const action = useCan('admin') && (
    <Confirm
      verb="Grant me access"
      look="primary"
      title="Grant yourself every tool?"
      description={`You ${isMember ? 'go' : 'become a member, and go'} on this server's access list. The audit log records it.`}
      action={grant}
      done="Access granted"
      onDone={onGranted}
    />
  );
  return (
    <Empty title="You may not call this server yet" text={text}>
      {action}
    </Empty>
  );
}

function Bench({ tools, tool }: { tools: Tool[]; tool: Tool }): ReactNode {
  const { id: serverId } = useServer();
  const [, choose] = useFilter('tool');
  const [outcome, setOutcome] = useState<Outcome>();
  const parameters = listParameters(tool.listing.inputSchema);
  async function run(values: Values): Promise<Outcome> {
    setOutcome(undefined);
    try {
      return {
        run: await runTool(serverId, { name: tool.listing.name, arguments: readArguments(parameters, values) }),
      };
    } catch (error) {
      if (error instanceof ApiError && error.status === 403) return { denial: error.message };
      throw error;
    }
  }
  return (
    <div className="columns workbench">
      <Card title="Call a tool" description="It runs for real, as you, under the limits and audit of any other call.">
        <Select
          label="Tool"
          options={tools.map(({ id }) => [id, id])}
          value={tool.id}
          hint={tool.listing.description}
          onChange={({ target }) => {
            setOutcome(undefined);
            choose(target.value);
          }}
        />
        <Form key={tool.id} submit="Run" secondary={<Effect tool={tool} />} onSubmit={run} onDone={setOutcome}>
          {parameters.length > 0 &&
            parameters.map((parameter, index) => (
              <ParameterField key={parameter.name} parameter={parameter} index={index} />
            ))}
        </Form>
      </Card>
      <div aria-live="polite">
        {!outcome && (
          <Empty title="No result yet" text="Run the tool to see its data, rules, UI blocks and suggestions." />
        )}
        {outcome && 'run' in outcome && <Perception run={outcome.run} />}
        {outcome && 'denial' in outcome && <Denial text={outcome.denial} onGranted={() => setOutcome(undefined)} />}
      </div>
    </div>
  );
}

export function Playground(): ReactNode {
  const [chosen] = useFilter('tool');
  return (
    <Loaded query={useOffer()}>
      {({ connector, tools }) => {
        const tool = tools.find(({ id }) => id === chosen) ?? tools[0];
        if (!connector) return <NothingDeployed />;
        if (!tool) return <Empty title="No tools" text="The connector declares none." />;
        return (
          <>
            {chosen && chosen !== tool.id && <Notice tone="warning">This server has no tool named {chosen}.</Notice>}
            <Bench tools={tools} tool={tool} />
          </>
        );
      }}
    </Loaded>
  );
}
