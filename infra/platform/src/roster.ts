/**
 * A map by number, for what comes and goes with every call. A plain Map leaves a chain of outgrown tables that still
 * point at their values, so the garbage collector would copy each finished call into the old generation: a fifth of
 * the gateway's time. Here they point at boxes that have been emptied.
 */
export class Roster<Value extends object> {
  readonly #boxes = new Map<number, { value: Value | undefined }>();

  get size(): number {
    return this.#boxes.size;
  }

  get(id: number): Value | undefined {
    return this.#boxes.get(id)?.value;
  }

  add(id: number, value: Value): void {
    this.#boxes.set(id, { value });
  }

  delete(id: number): void {
    const box = this.#boxes.get(id);
    if (box) box.value = undefined;
    this.#boxes.delete(id);
  }

  *entries(): Generator<[id: number, value: Value]> {
    for (const [id, { value }] of this.#boxes) if (value) yield [id, value];
  }

  values(): IteratorObject<Value> {
    return this.entries().map(([, value]) => value);
  }
}
