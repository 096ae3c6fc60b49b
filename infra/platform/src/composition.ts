// How a virtual server names its members' tools. The control plane refuses a set-up in which any name has a flaw, and
// the gateway withholds a tool whose name gains one later, so both read the rule here.
import * as z from 'zod';
import { compilePatterns, toolPatternSchema } from './tool-patterns.ts';

/** Virtual servers on the way to a tool, the one that is called included. */
export const MAX_NESTING = 3;
/** The members of a virtual server, with those of the virtual servers among them. */
export const MAX_MEMBERS = 100;
/** What the hosted and remote servers among them offer together, chosen or not. It bounds the work of composing. */
export const MAX_OFFERED_TOOLS = 10_000;
/** As for any tool: some clients hide all of a server's tools when one name is longer. */
const MAX_NAME_CHARS = 64;

export const membersSchema = z
  .array(
    z.strictObject({
      serverId: z.uuid().toLowerCase(),
      prefix: z
        .string()
        .regex(/^[A-Za-z0-9][\w-]{0,31}$/, 'must be 1 to 32 letters, digits, "_" or "-", with neither sign first'),
      tools: z
        .array(toolPatternSchema)
        .max(200)
        .optional()
        .describe("Names or patterns, without the prefix. Left out, it is all of the member's tools, later ones too"),
    }),
  )
  .min(1)
  .max(MAX_MEMBERS);

export type MemberSetting = z.infer<typeof membersSchema>[number];

interface Named {
  id: string;
  name: string;
}

interface Renamed<Tool> extends Named {
  tool: Tool;
  /** Why it cannot be listed. */
  flaw: string | undefined;
}

/**
 * The chosen tools of one member, under their new names. A name belongs to the longest prefix that it begins with,
 * whatever is deployed, so no deployment can take a name from another member or slip under a grant meant for it.
 */
export function renameTools<Tool extends Named>(
  { prefix, tools: patterns }: MemberSetting,
  tools: Tool[],
  all: MemberSetting[],
): Renamed<Tool>[] {
  const longer = all.filter((other) => other.prefix.startsWith(`${prefix}_`));
  function findFlaw(name: string): string | undefined {
    const owner = longer.find((other) => name.startsWith(`${other.prefix}_`));
    if (owner) return `clashes with the names of the member whose prefix is "${owner.prefix}"`;
    return name.length > MAX_NAME_CHARS ? `is longer than ${MAX_NAME_CHARS} characters` : undefined;
  }
  return (patterns ? tools.filter(compilePatterns(patterns)) : tools).map((tool) => {
    const name = `${prefix}_${tool.name}`;
    return { tool, id: `${prefix}.${tool.id}`, name, flaw: findFlaw(name) };
  });
}

/** The members whose tools there is room for, in their order, and how many tools those offer. */
export function fitMembers<Member extends { size: number }>(members: Member[]): { fitting: Member[]; size: number } {
  const fitting: Member[] = [];
  let size = 0;
  for (const member of members) {
    if (size + member.size > MAX_OFFERED_TOOLS) continue;
    size += member.size;
    fitting.push(member);
  }
  return { fitting, size };
}
