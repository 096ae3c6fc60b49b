// Serves the dashboard's files, to anyone: they hold no data. It answers only `/`, `/app/*` and `/assets/*`, so every
// other path keeps its own guard, or the JSON 404.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import staticFiles from '@fastify/static';
import type { FastifyInstance } from 'fastify';

const POLICY = [
  "default-src 'none'",
  ...['script', 'style', 'font', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
  "base-uri 'self'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // The browser then refuses any text that is handed to it as markup.
  "require-trusted-types-for 'script'",
].join('; ');

export async function dashboard(
  app: FastifyInstance,
  { distDir, publicUrl }: { distDir: string; publicUrl: string },
): Promise<void> {
  const folder = join(distDir, 'dashboard');
  // A parsed URL has no quote or angle bracket left in it, so it is safe in an attribute.
  const { href, pathname } = new URL(`${publicUrl}/`);
  const page = (await readFile(join(folder, 'index.html'), 'utf8'))
    .replace('{{publicUrl}}', () => href)
    .replace('{{basePath}}', () => pathname);

  app.addHook('onRequest', async (_request, reply) => {
    reply.headers({
      'content-security-policy': POLICY,
      'cross-origin-opener-policy': 'same-origin',
      'referrer-policy': 'same-origin',
      'x-content-type-options': 'nosniff',
    });
  });
  await app.register(staticFiles, {
    root: join(folder, 'assets'),
    prefix: '/assets/',
    wildcard: false,
    preCompressed: true,
    immutable: true,
    maxAge: '1y',
  });
  for (const path of ['/', '/app', '/app/*']) {
    app.get(path, (_request, reply) => reply.type('text/html').header('cache-control', 'no-cache').send(page));
  }
}
