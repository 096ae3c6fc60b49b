// Arguments and results are a tenant's data, so capturing them takes an admin, ends by itself and leaves events.
import { openCapture } from '@fusegate/platform/telemetry';
import { captureSchema, Fault, LOG_RETENTION_DAYS } from '@fusegate/sdk/contracts';
import * as z from 'zod';
import { serverScopeOf } from '../access/guard.ts';
import { NO_CONTENT, serverPath, timeSchema, type Api } from '../api/shapes.ts';
import { recordChange } from '../audit/change.ts';
import type { Deps } from '../deps.ts';
import { findCapture } from './read.ts';

const MAX_MINUTES = 24 * 60;

export const callPath = serverPath.extend({ callId: z.uuid().toLowerCase() });
const windowSchema = z.object({ until: timeSchema.nullable().describe('Null while nothing is captured') });

export function addCaptureRoutes(api: Api, deps: Deps): void {
  const { db, keyring, notices, now } = deps;

  api.get('/servers/:serverId/capture', {
    config: { needs: 'viewer' },
    schema: {
      summary: 'Say until when arguments and results are captured',
      params: serverPath,
      response: { 200: windowSchema },
    },
    async handler(request) {
      const { tenantId, serverId } = serverScopeOf(request);
      const where = { serverId, until: { gt: new Date(now()) } };
      return (await db.asTenant(tenantId, (tx) => tx.captureWindow.findFirst({ where }))) ?? { until: null };
    },
  });

  api.put('/servers/:serverId/capture', {
    config: { needs: 'admin' },
    schema: {
      summary: 'Capture arguments and results, encrypted, for a time',
      params: serverPath,
      body: z.strictObject({ minutes: z.number().positive().max(MAX_MINUTES) }),
      response: { 200: windowSchema },
    },
    async handler(request) {
      const scope = serverScopeOf(request);
      const { tenantId, serverId } = scope;
      const until = new Date(now() + request.body.minutes * 60_000);
      await db.asTenant(tenantId, async (tx) => {
        await tx.captureWindow.upsert({
          where: { serverId },
          create: { tenantId, serverId, until },
          update: { until },
        });
        await recordChange(tx, scope, { type: 'capture.started', until });
      });
      await notices.announce(serverId);
      return { until };
    },
  });

  api.delete('/servers/:serverId/capture', {
    config: { needs: 'admin' },
    schema: { summary: 'Stop capturing', params: serverPath, response: NO_CONTENT },
    async handler(request, reply) {
      const scope = serverScopeOf(request);
      const where = { serverId: scope.serverId, until: { gt: new Date(now()) } };
      await db.asTenant(scope.tenantId, async (tx) => {
        const { count } = await tx.captureWindow.deleteMany({ where });
        if (count > 0) await recordChange(tx, scope, { type: 'capture.stopped' });
      });
      await notices.announce(scope.serverId);
      return reply.code(204).send();
    },
  });

  api.get('/servers/:serverId/calls/:callId/capture', {
    config: { needs: 'admin' },
    schema: {
      summary: "Read a call's captured arguments and result. Each reading is audited",
      params: callPath,
      response: { 200: captureSchema },
    },
    async handler(request) {
      const scope = serverScopeOf(request);
      const { callId } = request.params;
      const sealed = await findCapture(deps, scope, callId);
      if (!sealed) throw new Fault('not_found', `No capture of this call from the last ${LOG_RETENTION_DAYS} days.`);
      await db.asTenant(scope.tenantId, (tx) => recordChange(tx, scope, { type: 'capture.read', callId }));
      return openCapture(keyring, { ...scope, callId }, sealed);
    },
  });
}
