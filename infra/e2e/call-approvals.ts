import { bodyOf, type Answer } from './http.ts';
import type { Stack, TestServer } from './stack.ts';

/** The id in the link that a waiting call's result gives. */
export function waitingId(result: Answer['body']): string {
  const [, id] = /^call_awaits_approval: .*\/call-approvals\/([\da-f-]{36})\n/s.exec(result.content[0].text) ?? [];
  if (!id || !result.isError) throw new Error(`The call does not wait: ${JSON.stringify(result)}`);
  return id;
}

/** Leaves one call waiting, and the server's policy as it was. */
export async function requestCallApproval(
  stack: Stack,
  server: TestServer,
  tool: string,
  args?: object,
): Promise<string> {
  const path = `/servers/${server.id}/policy`;
  const policy = bodyOf(await stack.api('GET', path));
  bodyOf(await stack.api('PUT', path, { ...policy, callApprovals: [{ tools: [tool] }] }));
  const id = waitingId(await server.call(tool, args));
  bodyOf(await stack.api('PUT', path, policy));
  return id;
}
