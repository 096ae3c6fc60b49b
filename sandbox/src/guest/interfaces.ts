/** Names each class as the web does. Libraries tell a Request from a Blob by these names, which bundling would change. */
export function nameInterfaces(classes: Record<string, { prototype: object }>): void {
  for (const [name, constructor] of Object.entries(classes)) {
    Object.defineProperty(constructor, 'name', { value: name });
    Object.defineProperty(constructor.prototype, Symbol.toStringTag, { value: name, configurable: true });
  }
}

/** Says what kind of object this is without loading its class, as `instanceof` would. */
export function interfaceOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice('[object '.length, -1);
}

/** Converts as the web's APIs do: anything but a symbol becomes a string. */
export function toText(value: unknown): string {
  // A template takes any value, and gives a primitive whatever the connector has done to `String`.
  return `${value as string}`;
}
