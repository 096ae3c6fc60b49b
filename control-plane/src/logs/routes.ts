// A log holds whatever a connector printed, so reading it takes the power to change that connector.
import { callReportSchema, Fault, logPageSchema } from '@fusegate/sdk/contracts';
import * as z from 'zod';
import { serverScopeOf } from '../access/guard.ts';
import { pageQuery } from '../api/paging.ts';
import { serverPath, type Api } from '../api/shapes.ts';
import type { Deps } from '../deps.ts';
import { findCallEvent } from './call-event.ts';
import { addCaptureRoutes, callPath } from './captures.ts';
import { findCapture, readCallLines, readLines } from './read.ts';
import { createStackMapper } from './stacks.ts';

const lineId = z.coerce.number().int().nonnegative().optional();
const logQuery = z
  .object({
    limit: pageQuery.shape.limit,
    cursor: lineId.describe('Gives older lines'),
    after: lineId.describe(
      'Gives the lines next after this id. To follow a log, repeat with the highest id seen, or 0',
    ),
  })
  .refine(({ cursor, after }) => cursor === undefined || after === undefined, 'give "cursor" or "after", not both');

export function addLogRoutes(api: Api, deps: Deps): void {
  const mapStacks = createStackMapper(deps.db);
  addCaptureRoutes(api, deps);

  api.get('/servers/:serverId/logs', {
    config: { needs: 'deployer' },
    schema: {
      summary: "Read or follow a server's log",
      params: serverPath,
      querystring: logQuery,
      response: { 200: logPageSchema },
    },
    async handler(request) {
      const scope = serverScopeOf(request);
      const { limit, cursor: before, after } = request.query;
      const lines = await readLines(deps, scope, { before, after, limit: after === undefined ? limit + 1 : limit });
      const items = await mapStacks(scope, lines.slice(0, limit));
      return { items, nextCursor: lines.length > limit ? String(items.at(-1)?.id) : null };
    },
  });

  api.get('/servers/:serverId/calls/:callId', {
    config: { needs: 'deployer' },
    schema: {
      summary: 'Explain one call: its outcome, log lines and outbound requests',
      params: callPath,
      response: { 200: callReportSchema },
    },
    async handler(request) {
      const scope = serverScopeOf(request);
      const { callId } = request.params;
      const event = await findCallEvent(deps, scope, callId);
      const { lines, omitted } = await readCallLines(deps, scope, callId);
      const captured = (await findCapture(deps, scope, callId)) !== undefined;
      if (!event && lines.length === 0 && !captured)
        throw new Fault('not_found', 'This server has no record of such a call.');
      return { callId, event, logs: await mapStacks(scope, lines), omitted, captured };
    },
  });
}
