// The only place where a virtual server's members change. It holds the tenant's lock, so two edits that are each
// harmless cannot make a cycle together.
import { MAX_MEMBERS, MAX_NESTING, type MemberSetting } from '@fusegate/platform';
import type { Tx } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import { notFound, type ServerScope } from '../access/guard.ts';
import { recordChange } from '../audit/change.ts';
import { createLister, holdersOf, readCompositions, type Compositions } from './tools.ts';

/** The longest timeout there is, so that each member's own applies. */
const NEW_SERVER = { kind: 'virtual', timeoutMs: 600_000 } as const;

function refuse(message: string): Fault {
  return new Fault('conflict', message);
}

function checkPrefixes(members: MemberSetting[]): void {
  const twice = members.find(({ prefix }, index) => members.findIndex((other) => other.prefix === prefix) < index);
  if (twice) throw refuse(`Two members have the prefix "${twice.prefix}", so their names clash. Give each its own.`);
}

/** Counts as it goes, so that its work is bounded whatever it is given. */
function checkSize(compositions: Compositions, rootId: string): void {
  let count = 0;
  function visit(serverId: string, depth: number): void {
    for (const member of compositions.get(serverId) ?? []) {
      if (depth > MAX_NESTING) throw refuse(`Virtual servers would nest more than ${MAX_NESTING} deep.`);
      if (++count > MAX_MEMBERS)
        throw refuse(`A virtual server would have more than ${MAX_MEMBERS} members, counting those of its members.`);
      visit(member.serverId, depth + 1);
    }
  }
  visit(rootId, 1);
}

/** Of the edited server's names, there and on the virtual servers that hold it. */
async function findFlaws(tx: Tx, compositions: Compositions, serverId: string): Promise<string[]> {
  const list = createLister(tx, compositions);
  const flaws: string[] = [];
  for (const id of [serverId, ...holdersOf(compositions, serverId)]) {
    const { withheld } = await list(id);
    for (const { reason, through } of withheld) {
      if (id === serverId) flaws.push(reason);
      else if (through.includes(serverId)) flaws.push(`${reason}, on the virtual server ${id}`);
    }
  }
  return flaws;
}

/** The caller announces the server once this has committed. */
export async function setMembers(tx: Tx, scope: ServerScope, members: MemberSetting[]): Promise<void> {
  const { tenantId, serverId } = scope;
  await tx.$executeRaw`SELECT FROM tenants WHERE id = ${tenantId}::uuid FOR NO KEY UPDATE`;
  // Keeps it from being deleted meanwhile.
  await tx.$executeRaw`SELECT FROM servers WHERE id = ${serverId}::uuid FOR KEY SHARE`;
  const ids = [serverId, ...members.map((member) => member.serverId)];
  const found = new Map((await tx.server.findMany({ where: { id: { in: ids } } })).map((row) => [row.id, row]));
  const unknown = members.find((member) => !found.has(member.serverId));
  if (unknown) throw notFound(`server as the one for "${unknown.prefix}"`);
  if (found.get(serverId)?.kind !== 'virtual')
    throw refuse('Only a virtual server has members. Create a server with "members".');
  checkPrefixes(members);

  const before = await readCompositions(tx);
  const affected = [serverId, ...holdersOf(before, serverId)];
  const looping = members.find((member) => affected.includes(member.serverId));
  if (looping)
    throw refuse(`With "${found.get(looping.serverId)?.name}" as a member, this server would contain itself: a cycle.`);
  const after = new Map(before).set(serverId, members);
  for (const id of affected) checkSize(after, id);

  // A tool that a deployment has left withheld must not stand in the way of taking a member out.
  const old = new Set(await findFlaws(tx, before, serverId));
  const flaw = (await findFlaws(tx, after, serverId)).find((each) => !old.has(each));
  if (flaw) throw refuse(`${flaw}. Change a prefix, or leave it out.`);

  await tx.composition.upsert({ where: { serverId }, create: { serverId, tenantId, members }, update: { members } });
  await recordChange(tx, scope, { type: 'composition.set', composition: members });
}

/** For a server that this transaction has created. Whoever may do that may make a token for any member. */
export async function makeVirtual(tx: Tx, scope: ServerScope, members: MemberSetting[]): Promise<void> {
  await tx.server.update({ where: { id: scope.serverId }, data: NEW_SERVER });
  await setMembers(tx, scope, members);
}
