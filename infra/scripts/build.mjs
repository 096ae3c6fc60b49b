// Each part builds its own share of `dist/`, and can be built alone: `node sandbox/build.mjs`.
await Promise.all([
  import('../../sdk/build.mjs'),
  import('../../prisma/build.mjs'),
  import('../../sandbox/build.mjs'),
  import('../../dashboard/build.mjs'),
]);
await import('../server/build.mjs');
