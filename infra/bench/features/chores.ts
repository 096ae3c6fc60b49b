// The rows that no peer can do, each timed from start to end as its user meets it.
import { createProject, writeProject } from '../../e2e/cli.ts';
import { drive } from '../wrk.ts';
import { ordersJob } from '../measure.ts';
import type { Rig } from './rig.ts';
import { withReports } from './sides.ts';

/** Prepares, and gives the work to time. That throws on a wrong result, and may say how many items it handled. */
type Chore = (rig: Rig, opened: AsyncDisposableStack) => Promise<() => Promise<number | void>>;

const times = <Item>(length: number, make: (index: number) => Item): Item[] =>
  Array.from({ length }, (_, index) => make(index));

function ensure(isRight: boolean, said: string): void {
  if (!isRight) throw new Error(`A wrong result: ${said.slice(0, 1000)}`);
}

function openApiOf(operations: number): string {
  const properties = Object.fromEntries(
    times(12, (index) => [`field${index}`, { type: index % 2 ? 'string' : 'integer' }]),
  );
  const operation = (index: number): object => ({
    operationId: `read${index}`,
    parameters: [{ name: 'id', in: 'path', required: true, schema: { type: 'string' } }],
    responses: {
      200: {
        description: 'It',
        content: { 'application/json': { schema: { $ref: `#/components/schemas/Thing${index}` } } },
      },
    },
  });
  return JSON.stringify({
    openapi: '3.1.0',
    info: { title: 'Things', version: '1' },
    servers: [{ url: 'https://api.example.com' }],
    paths: Object.fromEntries(times(operations, (index) => [`/things${index}/{id}`, { get: operation(index) }])),
    components: {
      schemas: Object.fromEntries(times(operations, (index) => [`Thing${index}`, { type: 'object', properties }])),
    },
  });
}

function prismaOf(models: number): string {
  const fields = times(12, (index) => `  field${index} ${index % 2 ? 'String' : 'Int'}\n`).join('');
  const model = (index: number): string => `model Thing${index} {\n  id String @id\n  tenantId String\n${fields}}\n`;
  return `datasource db {\n  provider = "postgresql"\n}\n${times(models, model).join('')}`;
}

function generate(vector: string, file: string, contract: string): Chore {
  return async (_, opened) => {
    const source = opened.use(await writeProject({ [file]: contract }));
    return async () => void opened.use(await createProject('--vector', vector, '--from', `${source.path}/${file}`));
  };
}

function deploy(tools: number): Chore {
  return async ({ fusegate: { stack, server } }, opened) => {
    const { id, deployToken } = await stack.createServer(server.tenantId);
    const project = opened.use(await createProject());
    const { source } = withReports(tools);
    let edits = 0;
    return async () => {
      await project.write({ 'src/server.ts': source.replace('Reads', `Reads (${++edits})`) });
      const { stdout, stderr } = await project.run(
        'deploy',
        '--url',
        stack.url,
        '--token',
        deployToken,
        '--server-id',
        id,
      );
      ensure(stdout.includes('Deployed to'), stdout + stderr);
    };
  };
}

const exportAudit: Chore = async ({ fusegate }) => {
  const { stack, server } = fusegate;
  await drive(fusegate, ordersJob(5), { seconds: 2, connections: 64 });
  return async () => {
    const sealed = Number(await fusegate.sealed?.());
    const headers = { authorization: `Bearer ${stack.operatorToken}` };
    const { body } = await fetch(`${stack.url}/api/v1/tenants/${server.tenantId}/audit/export`, { headers });
    let lines = 0;
    for await (const chunk of body ?? []) {
      const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
      for (let at = bytes.indexOf('\n'); at >= 0; at = bytes.indexOf('\n', at + 1)) lines++;
    }
    ensure(lines > sealed, `${lines} lines for ${sealed} events`);
    return lines;
  };
};

/** A hundred requests, one after another. */
function ask(method: string, path: string, body?: object): Chore {
  return async (rig) => {
    const { id, tenantId } = rig.fusegate.server;
    const filled = path.replace('{server}', id).replace('{tenant}', tenantId);
    return async () => {
      for (let count = 0; count < 100; count++) await rig.api(method, filled, body);
      return 100;
    };
  };
}

export const CHORES: Record<string, Chore> = {
  'deploy 5 tools': deploy(5),
  'deploy 500 tools': deploy(500),
  'generate from 10 operations': generate('openapi', 'api.json', openApiOf(10)),
  'generate from 2,000 operations': generate('openapi', 'api.json', openApiOf(2000)),
  'generate from 5 Prisma models': generate('prisma', 'schema.prisma', prismaOf(5)),
  'generate from 300 Prisma models': generate('prisma', 'schema.prisma', prismaOf(300)),
  'audit export': exportAudit,
  'admin API, read a server': ask('GET', '/servers/{server}'),
  'admin API, list servers': ask('GET', '/tenants/{tenant}/servers'),
  'admin API, make a token': ask('POST', '/servers/{server}/tokens', { name: 'agent', kind: 'agent' }),
  'admin API, a page of events': ask('GET', '/tenants/{tenant}/audit/events'),
};
