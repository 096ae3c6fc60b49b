// Every link within the documentation, and every page that the rest of the repository names, must exist.
import { existsSync, globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { REPOSITORY } from './cli.ts';

const pages = globSync(['README.md', 'docs/*.md'], { cwd: REPOSITORY });
const read = (path) => readFileSync(join(REPOSITORY, path), 'utf8');
const proseOf = (page) => read(page).replace(/^ *```[^]*?^ *```/gm, '');

/** As GitHub makes them from headings. */
const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.+)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

const linksOf = (page) =>
  [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].map(([, path, anchor]) => ({
    from: page,
    to: path ? join(dirname(page), path) : page,
    anchor,
  }));

const isBroken = ({ to, anchor }) => !existsSync(join(REPOSITORY, to)) || (anchor && !anchorsOf(to).includes(anchor));

test('every relative link and anchor resolves', () => {
  const links = pages.flatMap(linksOf);
  expect(links.filter(({ anchor }) => anchor)).not.toEqual([]);
  expect(links.filter(isBroken)).toEqual([]);
});

test('the README links every page', () => {
  const linked = linksOf('README.md').map(({ to }) => to);
  expect(pages.filter((page) => page !== 'README.md' && !linked.includes(page))).toEqual([]);
});

test('every page that a source file names exists', () => {
  const sources = globSync(
    ['*.yml', '{sdk,prisma,sandbox,gateway,control-plane,dashboard,infra}/**/*.{ts,tsx,mjs,yml,yaml}'],
    {
      cwd: REPOSITORY,
      exclude: ['**/node_modules', '**/dist', '**/generated'],
    },
  );
  const mentions = sources.flatMap((from) =>
    [...read(from).matchAll(/\b(docs\/[\w-]+\.md)(?:#([\w-]+))?/g)].map(([, to, anchor]) => ({ from, to, anchor })),
  );
  expect(mentions).not.toEqual([]);
  expect(mentions.filter(isBroken)).toEqual([]);
});
