import type { Fields, FieldType } from './field.ts';
import { markedIn } from './hidden.ts';

type Schema = Record<string, unknown>;

const FORMATS: Record<string, string> = { uuid: 'uuid', date: 'date', timestamp: 'date-time' };

/** A field's type in JSON Schema. What a nested shape shows depends on the direction, so the caller describes it. */
export function describeField(type: FieldType, describeShape: (shape: Fields) => Schema): Schema {
  switch (type.kind) {
    case 'string':
    case 'text':
      return { type: 'string' };
    case 'uuid':
    case 'date':
    case 'timestamp':
      return { type: 'string', format: FORMATS[type.kind] };
    case 'number':
    case 'id':
      return { type: 'number' };
    case 'boolean':
      return { type: 'boolean' };
    case 'json':
      return {};
    case 'enum':
      return { type: 'string', enum: [...type.values] };
    case 'object':
      return describeShape(type.shape);
    case 'list':
      return { type: 'array', items: describeShape(type.shape) };
  }
}

/** What an agent may send for each field. Guarded names are left out at every depth, and unknown keys are refused. */
export function describeInputs(shape: Fields, guardedAbove: readonly string[] = []): Map<string, Schema> {
  const guarded = [...guardedAbove, ...markedIn(shape, 'guarded')];
  const describeShape = (inner: Fields): Schema => ({
    type: 'object',
    properties: Object.fromEntries(describeInputs(inner, guarded)),
    additionalProperties: false,
  });
  return new Map(
    Object.entries(shape)
      .filter(([key]) => !guarded.includes(key))
      .map(([key, { type, options }]) => [
        key,
        {
          ...describeField(type, describeShape),
          ...(options.label && { description: options.label }),
          ...(options.examples && { examples: options.examples }),
        },
      ]),
  );
}
