const CONTRACTS = '^sdk/src/contracts/';
const PARTS = '^(sdk|prisma|sandbox|gateway|control-plane|dashboard|infra|examples)/';
const TESTS = '\\.test\\.tsx?$|/fixtures/|/build\\.mjs$';

/** Each part may import itself, and of the others only these. */
const MAY_IMPORT = {
  sdk: [],
  prisma: [CONTRACTS],
  'infra/platform': [CONTRACTS, '^prisma/'],
  sandbox: [CONTRACTS, '^infra/platform/'],
  gateway: [CONTRACTS, '^(prisma|infra/platform|sandbox)/'],
  'control-plane': [CONTRACTS, '^(prisma|infra/platform|sandbox)/'],
  dashboard: [CONTRACTS],
  examples: ['^sdk/'],
};

const rule = (name, from, to) => ({ name, severity: 'error', from, to });

export default {
  forbidden: [
    ...Object.entries(MAY_IMPORT).map(([part, allowed]) =>
      rule(
        `${part}-imports-one-way`,
        { path: `^${part}/`, pathNot: TESTS },
        { path: PARTS, pathNot: [`^${part}/`, ...allowed] },
      ),
    ),
    rule('nothing-imports-the-server', { pathNot: '^infra/(server|scripts)/' }, { path: '^infra/server/' }),
    rule('only-the-worker-loads-the-addon', { pathNot: '^sandbox/src/worker/' }, { path: 'node_modules/isolated-vm/' }),
    rule(
      'the-framework-needs-no-node',
      { path: '^sdk/src/(?!cli/|bundler/|generate/|node/|installation\\.ts)', pathNot: TESTS },
      { dependencyTypes: ['core'] },
    ),
    rule('no-cycles', { path: PARTS }, { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } }),
  ],
  options: {
    doNotFollow: { path: 'node_modules|prisma/generated' },
    exclude: { path: '^(dist|sdk/dist|sdk/templates)/' },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'node', 'default'] },
  },
};
