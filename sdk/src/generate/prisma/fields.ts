// What one Prisma field is to the table, to the agent's input and to the Model.
import type { ColumnSpec } from '../../database/schema.ts';
import type { FieldPlan, InputSchema, ScalarKind } from '../plan.ts';
import { clip } from '../source.ts';
import type { PrismaEnum, PrismaField } from './datamodel.ts';

interface Scalar {
  input: InputSchema;
  kind: ScalarKind;
  converted?: ColumnSpec['type'];
  /** How its value is written, where the type does not say. */
  hint?: string;
}

export interface Column {
  field: PrismaField;
  spec: ColumnSpec;
  input: InputSchema;
  output: FieldPlan;
}

const TEXT: Scalar = { input: { type: 'string' }, kind: 'string' };
const EXACT_INTEGER = { type: 'integer', minimum: Number.MIN_SAFE_INTEGER, maximum: Number.MAX_SAFE_INTEGER };

/** By Prisma's type, or by the native type where that changes how a value is written. */
const SCALARS = new Map<string, Scalar>([
  ['Int', { input: { type: 'integer' }, kind: 'number' }],
  ['Float', { input: { type: 'number' }, kind: 'number' }],
  ['Boolean', { input: { type: 'boolean' }, kind: 'boolean' }],
  ['BigInt', { ...TEXT, input: { anyOf: [TEXT.input, EXACT_INTEGER] }, hint: 'A whole number, as a string' }],
  ['Decimal', { ...TEXT, input: { anyOf: [TEXT.input, { type: 'number' }] }, hint: 'A decimal number, as a string' }],
  ['DateTime', { input: { type: 'string', format: 'date-time' }, kind: 'timestamp', converted: 'timestamp' }],
  ['Json', { input: {}, kind: 'json', converted: 'json' }],
  ['Bytes', { ...TEXT, converted: 'bytes', hint: 'In base64' }],
  ['db.Uuid', { input: { type: 'string', format: 'uuid' }, kind: 'uuid' }],
  ['db.Date', { input: { type: 'string', format: 'date' }, kind: 'date' }],
  ['db.Time', { ...TEXT, hint: 'A time of day, such as 09:30:00' }],
  ['db.Timetz', { ...TEXT, hint: 'A time of day, such as 09:30:00+00' }],
]);

function readGenerate({ isUpdatedAt, default: given, nativeType }: PrismaField): ColumnSpec['generate'] {
  if (isUpdatedAt) return 'updatedAt';
  const [argument] = given?.args ?? [];
  switch (given?.name) {
    case 'now':
      return nativeType?.[0] === 'Time' || nativeType?.[0] === 'Timetz' ? undefined : 'now';
    case 'uuid':
      return argument === 7 ? 'uuid7' : 'uuid';
    case 'cuid':
      return argument === 2 ? 'cuid2' : 'cuid';
    case 'ulid':
      return 'ulid';
    case 'nanoid':
      return `nanoid${typeof argument === 'number' ? argument : 21}`;
    default:
      return undefined;
  }
}

export function readColumn(field: PrismaField, enums: Map<string, PrismaEnum>, hidden: boolean): Column {
  const { name, isList } = field;
  const members = field.kind === 'enum' ? enums.get(field.type)?.values : undefined;
  const values = members?.map((member) => member.name);
  const scalar = SCALARS.get(`db.${field.nativeType?.[0]}`) ?? SCALARS.get(field.type) ?? TEXT;
  const label = [clip(field.documentation, 300), scalar.hint].filter(Boolean).join(' ') || undefined;
  const labels = members?.flatMap((member) => (member.dbName ? [[member.name, member.dbName]] : [])) ?? [];
  const item = values ? { type: 'string', enum: values } : scalar.input;
  return {
    field,
    spec: {
      column: field.dbName ?? undefined,
      type: members ? 'enum' : scalar.converted,
      list: isList || undefined,
      labels: labels.length > 0 ? Object.fromEntries(labels) : undefined,
      generate: readGenerate(field),
      hidden: hidden || undefined,
    },
    input: { ...(isList ? { type: 'array', items: item } : item), description: label },
    output:
      values && !isList ? { name, label, kind: 'enum', values } : { name, label, kind: isList ? 'json' : scalar.kind },
  };
}
