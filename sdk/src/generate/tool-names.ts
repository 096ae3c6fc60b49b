import { createHash } from 'node:crypto';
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

/** Makes a function that names tools `group.action`, so that no two are listed alike and none is too long. */
export function toolNamer(): (group: string, action: string) => string {
  const taken = new Set<string>();
  let clashes = 1;
  return (group, wanted) => {
    const action = wanted.replace(/[^\w-]/g, '_');
    const repeatsGroup = group && action.startsWith(`${group}_`) && action.length > group.length + 1;
    let id = compose(group, repeatsGroup && action.length <= MAX_LENGTH ? action.slice(group.length + 1) : action);
    while (taken.has(listedName(id))) id = compose(`${group || 'api'}${++clashes}`, action.slice(8 - MAX_LENGTH));
    taken.add(listedName(id));
    return id;
  };
}
