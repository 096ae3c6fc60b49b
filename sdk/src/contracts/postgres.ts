// How PostgreSQL's values become the JSON that `HostServices.query` answers with. Every host reads them this way, and
// none loses precision: a type that is not named here stays PostgreSQL's own text, as `bigint` and `numeric` do.
import { parseExactJson } from './exact-json.ts';

type Parse = (text: string) => unknown;

/** The `types` option of node-postgres. */
interface TypeParsers {
  getTypeParser(oid: number): Parse;
}

const TEXT_ARRAY = 1009;

const asText: Parse = (text) => text;
const asNumber: Parse = (text) => (Number.isFinite(Number(text)) ? Number(text) : text);
const asInstant: Parse = (text) =>
  text.replace(/^([\d-]+) ([\d:.]+)(?:([+-]\d\d)(:\d\d)?)?$/, (_, date, time, hours = '+00', minutes = ':00') =>
    `${date}T${time}${hours}${minutes}`.replace('+00:00', 'Z'),
  );
// Only hosts read from PostgreSQL, and they run on Node.
const asBase64: Parse = (text) => Buffer.from(text.slice(2), 'hex').toString('base64');

/** By name: the OID of the type, the OID of its array, and how to read it. */
const TYPES: Record<string, [number, number, Parse]> = {
  bool: [16, 1000, (text) => text === 't'],
  bytea: [17, 1001, asBase64],
  int8: [20, 1016, asText],
  int2: [21, 1005, asNumber],
  int4: [23, 1007, asNumber],
  text: [25, TEXT_ARRAY, asText],
  oid: [26, 1028, asNumber],
  json: [114, 199, parseExactJson],
  float4: [700, 1021, asNumber],
  float8: [701, 1022, asNumber],
  bpchar: [1042, 1014, asText],
  varchar: [1043, 1015, asText],
  date: [1082, 1182, asText],
  time: [1083, 1183, asText],
  timestamp: [1114, 1115, asInstant],
  timestamptz: [1184, 1185, asInstant],
  numeric: [1700, 1231, asText],
  uuid: [2950, 2951, asText],
  jsonb: [3802, 3807, parseExactJson],
};

function readItems(value: unknown, parse: Parse): unknown {
  if (Array.isArray(value)) return value.map((item) => readItems(item, parse));
  return typeof value === 'string' ? parse(value) : value;
}

/** Makes the `types` option of a pool from `pg.types`, whose reader of array syntax it borrows. */
export function jsonTypes(builtIn: TypeParsers): TypeParsers {
  const split = builtIn.getTypeParser(TEXT_ARRAY);
  const parsers = new Map<number, Parse>();
  for (const [oid, arrayOid, parse] of Object.values(TYPES)) {
    parsers.set(oid, parse).set(arrayOid, (text) => readItems(split(text), parse));
  }
  return { getTypeParser: (oid) => parsers.get(oid) ?? asText };
}
