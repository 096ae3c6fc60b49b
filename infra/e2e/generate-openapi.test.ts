import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createProject, typeCheck, writeProject } from './cli.ts';
import { startBackend } from './loopback.ts';
import { startStack } from './stack.ts';

const NOTES = `openapi: 3.0.3
servers: [{ url: 'https://notes.invalid/v1' }]
security: [{ login: [] }]
paths:
  /notes/{id}:
    parameters: [{ name: id, in: path, required: true, schema: { type: string } }]
    get:
      operationId: getNote
      tags: [Notes]
      description: |
        Read a note,
        café included.
      responses:
        200:
          content:
            application/json:
              schema: { properties: { text: { type: string }, shareToken: { type: string } } }
  /files:
    post:
      operationId: upload
      tags: [Files]
      requestBody:
        content:
          multipart/form-data:
            schema: { properties: { tenant_id: { type: string }, file: { type: string, format: binary } } }
components:
  securitySchemes:
    login: { type: http, scheme: basic }
`;

test('a generated project type-checks, passes its test, deploys untouched and calls the API', async () => {
  await using contract = await writeProject({ 'api.yaml': NOTES });
  await using project = await createProject('--vector', 'openapi', '--from', join(contract.path, 'api.yaml'));
  expect(await typeCheck(project)).toBe('');
  expect(await project.run('test')).toMatchObject({ code: 0, stdout: expect.stringContaining('notes.getNote') });

  await using backend = await startBackend(() => ({ text: 'hi', shareToken: 'x', undeclared: 'x' }));
  await using stack = await startStack({ env: { FUSEGATE_EGRESS_ALLOW_PRIVATE: '127.0.0.1/32' } });
  const server = await stack.createServer();
  await project.run('remote', stack.url, '--server-id', server.id, '--token', server.deployToken);
  expect(await project.run('deploy')).toMatchObject({ code: 0 });
  const setSecret = (name, secret) => stack.api('PUT', `/servers/${server.id}/secrets/${name}`, secret);
  await setSecret('API_BASE_URL', { value: `${backend.url}/base` });
  await setSecret('LOGIN_USERNAME', { value: 'the-user' });
  await setSecret('LOGIN_PASSWORD', { value: 'the-password', hosts: ['127.0.0.1'] });

  const note = await server.call('notes_getNote', { id: 'a/b' });
  expect(JSON.parse(note.content[0].text)).toEqual({ text: 'hi' });
  expect((await server.call('files_upload', { file: 'a,b' })).isError).toBeFalsy();
  expect(backend.requests).toMatchObject([
    { method: 'GET', url: '/base/notes/a%2Fb', headers: { authorization: `Basic ${btoa('the-user:the-password')}` } },
    { method: 'POST', url: '/base/files', body: expect.stringMatching(new RegExp(`a,b.*${server.tenantId}`, 's')) },
  ]);
});

test.each(['openapi', 'prisma'])('without --from, the %s sample passes its test', async (vector) => {
  await using project = await createProject('--vector', vector);
  expect(await project.run('test')).toMatchObject({ code: 0 });
  expect((await project.run('generate')).stdout).toContain('Nothing changed');
});

test("generate follows the contract, and loses none of the author's work", async () => {
  await using project = await createProject('--vector', 'openapi');
  const own = { 'src/registry.ts': '// mine', 'src/generated/mine.ts': '// mine' };
  await project.write({ ...own, 'api.yaml': NOTES });
  expect((await project.run('generate', '--from', 'api.yaml')).stdout).toContain(
    'removed src/generated/tools/billing.ts',
  );
  for (const [path, text] of Object.entries(own)) expect(await project.read(path)).toBe(text);

  const crlf = NOTES.replaceAll('\n', '\r\n');
  for (const saved of [`\uFEFF${crlf}`, Buffer.from(`\uFEFF${crlf}`, 'utf16le')]) {
    await project.write({ 'api.yaml': saved });
    expect((await project.run('generate')).stdout).toContain('Nothing changed');
  }

  const tools = 'src/generated/tools/notes.ts';
  await project.edit(tools, 'Read a note', 'My words');
  await project.write({ 'api.yaml': NOTES.replace('getNote', 'readNote') });
  expect(await project.run('generate')).toMatchObject({ code: 1, stderr: expect.stringContaining(tools) });
  expect(await project.read(tools)).toContain('My words');
  await project.run('generate', '--force');
  expect(await project.read(tools)).toContain('notes.readNote');

  await project.write({ 'api.yaml': NOTES.replace('tenant_id', 'owner') });
  expect(await project.run('generate')).toMatchObject({ code: 1, stderr: expect.stringContaining('tenant field') });
  await project.run('generate', '--no-tenant-field', '--tag', 'files');
  expect(existsSync(join(project.path, tools))).toBe(false);
});

test('a bad contract gets a clear error, and no project', async () => {
  await using folder = await writeProject({
    'a.yaml': 'paths: [',
    'b.prisma': 'model A {\n  id Nope @id\n}',
    'c.prisma': 'datasource db {\n  provider = "mysql"\n}',
  });
  for (const [vector, file, message] of [
    ['openapi', 'a.yaml', 'not valid JSON or YAML'],
    ['openapi', 'none.yaml', 'There is no file'],
    ['prisma', 'b.prisma', 'b.prisma:2'],
    ['prisma', 'c.prisma', 'Only postgresql'],
  ]) {
    const result = await folder.run('create', 'made', '--yes', '--vector', vector, '--from', file);
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
    expect(existsSync(join(folder.path, 'made'))).toBe(false);
  }
});
