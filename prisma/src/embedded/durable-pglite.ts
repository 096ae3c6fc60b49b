// PGlite as shipped never calls fsync, and a first start that is cut short leaves a cluster that will not open.
import { closeSync, existsSync, fdatasyncSync, fsyncSync, mkdirSync, openSync } from 'node:fs';
import { readdirSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Extension, PGlite } from '@electric-sql/pglite';

const SETTINGS = [
  // The default, fdatasync, does nothing under Emscripten.
  'wal_sync_method=fsync',
  // ANALYZE holds the only connection, so it reads a small sample.
  'default_statistics_target=10',
  // Nothing else is logged, so no value quoted in an error can pass for a fatal line.
  'log_min_messages=fatal',
];

const FATAL_LINE = /\b(?:FATAL|PANIC): +(.*)/;

/** The part of Emscripten's Node file system that we use. */
interface NodeFs {
  realPath(node: unknown): string;
  tryFSOperation(operation: () => void): void;
  stream_ops: { fsync?: (stream: { nfd?: number; node: unknown; path: string }) => number };
}

/** `onFatal` must not return: PGlite would carry on with a server that has given up. */
export async function openDurable(clusterDir: string, onFatal: (reason: string) => never): Promise<PGlite> {
  if (!existsSync(clusterDir)) await createCluster(clusterDir);
  return PGlite.create(clusterDir, {
    startParams: [
      ...PGlite.defaultStartParams.filter((param) => param !== '-F'),
      ...SETTINGS.flatMap((setting) => ['-c', setting]),
    ],
    extensions: { realFsync },
    onStderr(line) {
      const reason = FATAL_LINE.exec(line)?.[1];
      return reason ? onFatal(reason) : false;
    },
  });
}

/** Builds the cluster under another name, so that it appears whole or not at all. */
async function createCluster(clusterDir: string): Promise<void> {
  const draft = `${clusterDir}.new`;
  rmSync(draft, { recursive: true, force: true });
  mkdirSync(draft, { mode: 0o700 });
  const db = await PGlite.create(draft);
  // Nobody could vacuum the templates, so their age would one day stop all writes to prevent wraparound.
  for (const template of ['template0', 'template1']) {
    await db.exec(`ALTER DATABASE ${template} IS_TEMPLATE false`);
    await db.exec(`DROP DATABASE ${template}`);
  }
  await db.close();
  for (const entry of ['.', ...readdirSync(draft, { recursive: true, encoding: 'utf8' })]) syncPath(join(draft, entry));
  renameSync(draft, clusterDir);
  syncPath(dirname(clusterDir));
}

function syncPath(path: string): void {
  const fd = openSync(path, 'r');
  try {
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
}

function addFsync(nodeFs: NodeFs): void {
  nodeFs.stream_ops.fsync = ({ nfd, node, path }) => {
    // This hands a failure to PostgreSQL as an errno.
    nodeFs.tryFSOperation(() => {
      // Emscripten keeps no descriptor for a directory.
      if (nfd === undefined) syncPath(nodeFs.realPath(node));
      // As PostgreSQL itself does on Linux: a commit need not wait for the file's modification time.
      else if (path.includes('/pg_wal/')) fdatasyncSync(nfd);
      else fsyncSync(nfd);
    });
    return 0;
  };
}

/** An extension, because only those run before PostgreSQL starts, and crash recovery must sync too. */
const realFsync: Extension = {
  name: 'real-fsync',
  setup: async (_db, options) => ({
    emscriptenOpts: {
      ...options,
      preRun: [...options.preRun, (module: { NODEFS: NodeFs }) => addFsync(module.NODEFS)],
    },
  }),
};
