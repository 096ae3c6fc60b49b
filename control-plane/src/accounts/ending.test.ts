import { randomUUID } from 'node:crypto';
import { openTestDatabase } from '@fusegate/prisma/testing';
import { afterAll, expect, test } from 'vitest';
import { INSTALLATION } from '../audit/change.ts';
import { endConnections } from '../oauth/connections.ts';
import { endAccounts } from './ending.ts';

const PEOPLE = 1000;
const db = await openTestDatabase();
afterAll(() => db.close());
const { unscoped } = db;

const [tenantId, serverId, providerId] = [randomUUID(), randomUUID(), randomUUID()];
const personIds = Array.from({ length: PEOPLE }, () => randomUUID());
const forEach = (fields) => ({ data: personIds.map((personId) => ({ id: randomUUID(), personId, ...fields })) });
await unscoped.tenant.create({ data: { id: tenantId, name: 'acme' } });
await unscoped.server.create({ data: { id: serverId, tenantId, name: 'mail' } });
await unscoped.accountProvider.create({ data: { id: providerId, tenantId, serverId, name: 'Mail', terms: {} } });
await unscoped.person.createMany({ data: personIds.map((id) => ({ id, email: `${id}@example.com`, name: id })) });
await unscoped.member.createMany(forEach({ tenantId, role: 'user' }));
await unscoped.account.createMany(forEach({ tenantId, serverId, providerId, tokens: new Uint8Array(), scopes: [] }));
await unscoped.connection.createMany(
  forEach({ serverId, clientId: 'a "\\{,} é', clientName: 'App', signedInAt: new Date(), expiresAt: new Date() }),
);

test.for([
  ['account.disconnected', endAccounts],
  ['connection.ended', endConnections],
])('a thousand of %s take a few statements, and each has its event in both logs', async ([type, end]) => {
  let statements = 0;
  await unscoped.$transaction((tx) => {
    const counted = new Proxy(
      {},
      { get: (_target, name) => (statements++, name.startsWith('$') ? tx[name].bind(tx) : tx[name]) },
    );
    return end(counted, { actor: { kind: 'operator' }, where: { serverId }, reason: 'server_deleted' });
  });
  expect(statements).toBeLessThan(10);
  for (const logId of [tenantId, INSTALLATION]) {
    const rows = await unscoped.auditOutbox.findMany({ where: { tenantId: logId } });
    const events = rows.map((row) => JSON.parse(row.events)).filter((event) => event.type === type);
    expect(events).toHaveLength(PEOPLE);
    expect(new Set(events.map(({ personId }) => personId))).toEqual(new Set(personIds));
    expect(events[0]).toMatchObject({ tenantId: logId, serverId, reason: 'server_deleted' });
  }
});
