// A Model's hidden and guarded names travel with its fields, so that they hold however those are used: as
// `model.schema`, nested in another Model, or spread into a new shape. Each Model has its own symbols, so spreading two
// keeps the lists of both.

type Mark = 'hidden' | 'guarded';

export function mark<Shape extends object>(shape: Shape, as: Mark, names: readonly string[]): Shape {
  return { ...shape, [Symbol(as)]: names };
}

export function markedIn(shape: object, as: Mark): string[] {
  return Object.getOwnPropertySymbols(shape)
    .filter((symbol) => symbol.description === as)
    .flatMap((symbol): string[] => Reflect.get(shape, symbol));
}

/** Copies data of unknown form without the named keys. It goes through JSON, so it sees what `toJSON` would add. */
export function dropHidden(value: unknown, hidden: ReadonlySet<string>): unknown {
  if (hidden.size === 0 || typeof value !== 'object') return value;
  return JSON.parse(JSON.stringify(value, (key, inner: unknown) => (hidden.has(key) ? undefined : inner)));
}
