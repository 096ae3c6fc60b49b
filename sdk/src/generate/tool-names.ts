import { createHash } from 'node:crypto';
import { foldName } from '../rest/secret-names.ts';
import { listedName } from '../tool/names.ts';

const MAX_LENGTH = 64;

function compose(group: string, action: string): string {
  if (action.length > MAX_LENGTH) {
    const digest = createHash('sha256').update(`${group} ${action}`).digest('hex').slice(0, 6);
    return `${digest}.${action.slice(7 - MAX_LENGTH)}`;
  }
  // The group gives way, so that the name still ends with the whole action.
  const room = MAX_LENGTH - action.length - 1;
  return room > 0 && group ? `${group.slice(-room)}.${action}` : action;
}

/** An action that begins with its group, as `api-keys_list` does, needs no other prefix. */
function splitAtGroup(group: string, action: string): string | undefined {
  const head = action.slice(0, group.length);
  const repeats = group && foldName(head) === foldName(group) && /^_./.test(action.slice(group.length));
  return repeats && action.length <= MAX_LENGTH ? `${head}.${action.slice(group.length + 1)}` : undefined;
}

/** Makes a function that names tools `group.action`, so that no two are listed alike and none is too long. */
export function toolNamer(): (group: string, action: string) => string {
  const taken = new Set<string>();
  let clashes = 1;
  return (group, wanted) => {
    const action = wanted.replace(/[^\w-]/g, '_');
    let id = splitAtGroup(group, action) ?? compose(group, action);
    while (taken.has(listedName(id))) id = compose(`${group || 'api'}${++clashes}`, action.slice(8 - MAX_LENGTH));
    taken.add(listedName(id));
    return id;
  };
}
