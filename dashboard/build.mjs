// Writes dist/dashboard/: index.html, the assets under hashed names with compressed copies, and their licences.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { brotliCompressSync, constants, gzipSync } from 'node:zlib';

const root = join(import.meta.dirname, '..');
const outdir = join(root, 'dist/dashboard');
const stampPath = join(outdir, 'sources.sha256');

function digestSources() {
  const entries = readdirSync(import.meta.dirname, { recursive: true, withFileTypes: true });
  const paths = entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
  const digest = createHash('sha256');
  for (const path of [join(root, 'package-lock.json'), ...paths.sort()]) digest.update(path).update(readFileSync(path));
  return digest.digest('hex');
}

function gatherLicences(inputs) {
  const packages = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  const texts = [...packages].map((folder) => {
    const files = readdirSync(join(root, folder)).filter((name) => /^(un)?licen[sc]e/i.test(name));
    const { name, license } = JSON.parse(readFileSync(join(root, folder, 'package.json'), 'utf8'));
    return [`${name} (${license})`, ...files.map((file) => readFileSync(join(root, folder, file), 'utf8'))].join(
      '\n\n',
    );
  });
  return texts.join('\n\n');
}

async function buildDashboard() {
  const { build } = await import('esbuild');
  const { outputFiles, metafile } = await build({
    absWorkingDir: root,
    entryPoints: ['dashboard/src/main.tsx', 'dashboard/src/styles/style.css', 'dashboard/src/icon.svg'],
    outdir: join(outdir, 'assets'),
    entryNames: '[name]-[hash]',
    loader: { '.woff2': 'file', '.svg': 'copy' },
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2024',
    legalComments: 'none',
    metafile: true,
    write: false,
  });

  rmSync(outdir, { recursive: true, force: true });
  mkdirSync(join(outdir, 'assets'), { recursive: true });
  let page = readFileSync(join(import.meta.dirname, 'index.html'), 'utf8');
  for (const { path, contents } of outputFiles) {
    writeFileSync(path, contents);
    page = page.replace(`assets/${basename(path).replace(/-\w+\./, '.')}`, `assets/${basename(path)}`);
    if (path.endsWith('.woff2')) continue;
    writeFileSync(`${path}.gz`, gzipSync(contents));
    // The highest quality would take ten times as long, for a tenth off the size.
    writeFileSync(`${path}.br`, brotliCompressSync(contents, { params: { [constants.BROTLI_PARAM_QUALITY]: 6 } }));
  }
  writeFileSync(join(outdir, 'index.html'), page);
  writeFileSync(join(outdir, 'LICENSES.txt'), gatherLicences(Object.keys(metafile.inputs)));
}

const stamp = digestSources();
if (!existsSync(stampPath) || readFileSync(stampPath, 'utf8') !== stamp) {
  await buildDashboard();
  writeFileSync(stampPath, stamp);
}
