const NAME = /^(?=.{1,64}$)[\w-]+(\.[\w-]+)?$/;

export function checkName(kind: 'tool' | 'prompt' | 'resource', id: string): string {
  if (typeof id === 'string' && NAME.test(id)) return id;
  throw new TypeError(
    `"${id}" cannot name a ${kind}. Write "name" or "group.name" with up to 64 letters, digits, "_" and "-".`,
  );
}

/** Some clients refuse a dot in a name. */
export function listedName(id: string): string {
  return id.replace('.', '_');
}

/** Tools, prompts or resources by their listed name. It freezes once served, so that what is listed is what runs. */
export class Catalog<Entry extends { getName(): string }> {
  private readonly entries = new Map<string, Entry>();
  private frozen = false;

  assertOpen(what: string): void {
    if (this.frozen) throw new Error(`Add ${what} before the server starts, which freezes the registry.`);
  }

  add(entry: Entry): void {
    const id = entry.getName();
    this.assertOpen(`"${id}"`);
    const name = listedName(id);
    const other = this.entries.get(name);
    if (other && other !== entry) {
      throw new Error(`"${other.getName()}" and "${id}" would both be listed as "${name}". Rename one.`);
    }
    this.entries.set(name, entry);
  }

  freeze(): Entry[] {
    this.frozen = true;
    return [...this.entries.values()];
  }
}
