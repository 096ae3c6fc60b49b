import type { GivenKey } from './given.ts';
import { retiresAt, type FormerKey, type KeyState } from './state.ts';

interface KeyLine {
  text: string;
  needsAction: boolean;
}

function describeFormer(key: FormerKey, source: string | undefined): string {
  if (!key.reencryptedAt) return 'Stored values still need it. Run "fusegate keys rotate" to finish.';
  const removal = source ? `${key.retiredAt ? 'Take' : 'Then take'} ${source} away from Fusegate, but keep` : 'Keep';
  const use = key.retiredAt
    ? 'It is retired.'
    : `Nothing stored needs it. Calls and sign-ins under way may use it until ${retiresAt(key).toISOString()}, when it retires.`;
  return `${use} ${removal} the key for as long as you keep backups from before ${key.reencryptedAt.toISOString()}.`;
}

/** A line for each key, with what is left to do about it. */
export function describeKeys({ currentId, former }: KeyState, given: GivenKey[]): KeyLine[] {
  const sourceOf = (keyId: string): string | undefined => given.find(({ id }) => id === keyId)?.source;
  const isKnown = (keyId: string): boolean => keyId === currentId || former.some(({ id }) => id === keyId);
  const describeUnknown = ({ id, source }: GivenKey): string =>
    id === given[0]?.id
      ? `New key ${id} (${source}) is not in use yet. Once every node has it, run "fusegate keys rotate".`
      : `Key ${id} (${source}) was never a key of this database, and is ignored. Remove it.`;
  return [
    { text: `Key ${currentId} (${sourceOf(currentId)}) is in use.`, needsAction: false },
    ...given.filter(({ id }) => !isKnown(id)).map((key) => ({ text: describeUnknown(key), needsAction: true })),
    ...former.map((key) => ({
      text: `Former key ${key.id}: ${describeFormer(key, sourceOf(key.id))}`,
      needsAction: !!sourceOf(key.id),
    })),
  ];
}
