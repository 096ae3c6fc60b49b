/** How much of something this process has given out, by owner. */
export class Shares {
  readonly #taken = new Map<string, number>();

  /** Takes from every owner's share, or from none when one would pass its most. */
  take(owners: Owner[], amount: number): boolean {
    if (owners.some(([key, most]) => (this.#taken.get(key) ?? 0) + amount > most)) return false;
    this.#add(owners, amount);
    return true;
  }

  giveBack(owners: Owner[], amount: number): void {
    this.#add(owners, -amount);
  }

  #add(owners: Owner[], amount: number): void {
    for (const [key] of owners) {
      const total = (this.#taken.get(key) ?? 0) + amount;
      if (total > 0) this.#taken.set(key, total);
      else this.#taken.delete(key);
    }
  }
}

export type Owner = [key: string, most: number];
