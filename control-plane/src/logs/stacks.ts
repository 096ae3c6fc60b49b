// Points stack frames at the author's files, when a log is read. A source map is a tenant's data and is decoded in this
// thread, so its size is capped, maps are decoded one at a time with a rest after each, and few are kept.
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import type { Database } from '@fusegate/prisma';
import { createPositionMapper, sourceMapSchema, type LogEntry } from '@fusegate/sdk/contracts';
import { LRUCache } from 'lru-cache';
import type { Line, LogScope } from './read.ts';

/** A mapping takes about 80 bytes once decoded. */
const MAX_MAPPINGS = 1_000_000;
const MAX_KEPT_MAPPINGS = 2 * MAX_MAPPINGS;
const MAX_TEXT_CHARS = 16_384;
/** Of one line. Each can grow thirtyfold, and a page has hundreds of lines. */
const MAX_POSITIONS = 50;
const REST_RATIO = 4;

interface Mapper {
  map: (text: string) => string;
  /** In mappings. */
  size: number;
}

interface Bundle extends LogScope {
  hash: string;
}

export type MapStacks = (scope: LogScope, lines: Line[]) => Promise<LogEntry[]>;

const UNMAPPED: Mapper = { map: (text) => text, size: 1 };

function countMappings(mappings: string): number {
  let count = 1;
  for (const character of mappings) if (character === ',' || character === ';') count++;
  return count;
}

function mapFirstPositions(text: string, map: Mapper['map']): string {
  const cut =
    text
      .matchAll(/connector\.js:/g)
      .drop(MAX_POSITIONS)
      .next().value?.index ?? text.length;
  return map(text.slice(0, cut)) + text.slice(cut);
}

/** The deploy has checked the size and shape of `json`. */
function decode(json: string): Mapper {
  const sourceMap = sourceMapSchema.parse(JSON.parse(json));
  const count = countMappings(sourceMap.mappings);
  if (count > MAX_MAPPINGS) return UNMAPPED;
  const map = createPositionMapper(sourceMap);
  // The first use does the work.
  map('connector.js:1:1');
  return { map: (text) => mapFirstPositions(text, map), size: count + Math.ceil(json.length / 16) };
}

/** A map may name a source that it does not list, or be nonsense in other ways. The text is then better as it was. */
function orUnmapped<Value>(work: () => Value, unmapped: Value): Value {
  try {
    return work();
  } catch {
    return unmapped;
  }
}

export function createStackMapper(db: Database): MapStacks {
  let turn: Promise<unknown> = Promise.resolve();

  async function load({ tenantId, serverId, hash }: Bundle): Promise<Mapper> {
    const row = await db.asTenant(tenantId, (tx) =>
      tx.deployment.findUnique({ where: { serverId_hash: { serverId, hash } }, select: { sourceMap: true } }),
    );
    if (!row?.sourceMap) return UNMAPPED;
    const json = (await promisify(gunzip)(row.sourceMap)).toString();
    const startedAtMs = performance.now();
    const mapper = orUnmapped(() => decode(json), UNMAPPED);
    await sleep(REST_RATIO * (performance.now() - startedAtMs));
    return mapper;
  }

  const mappers = new LRUCache<string, Mapper, Bundle>({
    max: 1000,
    maxSize: MAX_KEPT_MAPPINGS,
    sizeCalculation: ({ size }) => size,
    ttl: 10 * 60_000,
    ttlAutopurge: true,
    ignoreFetchAbort: true,
    fetchMethod(_key, _stale, { context }) {
      const loading = turn.then(() => load(context));
      turn = loading.catch(() => {});
      return loading;
    },
  });

  /** Kept under the map's own digest, since an edited comment changes a bundle's map and not its hash. */
  async function mapperOf(bundle: Bundle): Promise<Mapper> {
    const [row] = await db.asTenant(
      bundle.tenantId,
      (tx) => tx.$queryRaw<{ digest: string | null }[]>`
        SELECT encode(sha256(source_map), 'hex') AS digest FROM public.deployments
        WHERE server_id = ${bundle.serverId}::uuid AND hash = ${bundle.hash}`,
    );
    if (!row?.digest) return UNMAPPED;
    return (await mappers.fetch(`${bundle.serverId} ${row.digest}`, { context: bundle })) ?? UNMAPPED;
  }

  return async ({ tenantId, serverId }, lines) => {
    const texts = new Map<Line, string>();
    for (const [hash, group] of Map.groupBy(lines, ({ bundleHash }) => bundleHash)) {
      if (hash === undefined) continue;
      const { map } = await mapperOf({ tenantId, serverId, hash });
      for (const line of group) texts.set(line, orUnmapped(() => map(line.text), line.text).slice(0, MAX_TEXT_CHARS));
    }
    return lines.map((line) => ({ ...line, text: texts.get(line) ?? line.text }));
  };
}
