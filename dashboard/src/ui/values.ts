/** What a person entered in a form. A field that was left empty is `undefined`, except as `text`. */
export class Values {
  readonly #data: FormData;

  constructor(data: FormData) {
    this.#data = data;
  }

  /** Untrimmed, for a password or a secret. */
  exact(name: string): string {
    const value = this.#data.get(name);
    return typeof value === 'string' ? value : '';
  }

  text(name: string): string {
    return this.exact(name).trim();
  }

  optional(name: string): string | undefined {
    return this.text(name) || undefined;
  }

  number(name: string): number | undefined {
    return this.text(name) ? Number(this.text(name)) : undefined;
  }

  checked(name: string): boolean {
    return this.#data.has(name);
  }

  /** Words set apart by commas, spaces or lines. */
  list(name: string): string[] | undefined {
    return this.text(name).match(/[^\s,]+/g) ?? undefined;
  }

  choice<Choice extends string>(name: string, choices: readonly Choice[]): Choice {
    const chosen = choices.find((choice) => choice === this.text(name));
    if (chosen === undefined) throw new Error(`Choose a ${name}.`);
    return chosen;
  }
}
