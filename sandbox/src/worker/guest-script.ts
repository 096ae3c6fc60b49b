import type { Limits } from '../limits.ts';

/** A constant at the top level, where a bundle can see the Guest but not replace it. */
export const GUEST = '__fusegateGuest';

/** The guest's name in stack traces. */
export const GUEST_FILENAME = 'fusegate';

export function toGuestScript(guestSource: string, limits: Limits): string {
  return `const ${GUEST} = (function () {${guestSource}\nreturn exported.install(${JSON.stringify(limits)});})();`;
}
