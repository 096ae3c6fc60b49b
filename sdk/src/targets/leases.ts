/** Named locks, granted in the order they were asked for. A name that nobody holds takes no memory. */
export class Leases {
  private readonly last = new Map<string, Promise<unknown>>();

  /** Resolves once every earlier holder has let go. The caller holds the lease until `until` resolves. */
  async take(name: string, until: Promise<void>): Promise<void> {
    const earlier = this.last.get(name);
    const mine = Promise.all([earlier, until]).then(() => {
      if (this.last.get(name) === mine) this.last.delete(name);
    });
    this.last.set(name, mine);
    await Promise.race([earlier, until]);
  }
}
