import { expect, test } from 'vitest';
import { matchResource } from './match-resource.ts';

const match = (uriTemplate, uri) =>
  matchResource({ resourceTemplates: [{ listing: { name: 'r', uriTemplate } }] }, uri)?.variables;

test('ordinary URIs match, however many segments they have', () => {
  expect(match('logs://{year}-{month}-{day}', 'logs://2027-01-04')).toEqual({ year: '2027', month: '01', day: '04' });
  expect(match('x://{a}/{b}/{c}/{d}/{e}/{f}/{g}', 'x://1/2/3/4/5/6/7')).toMatchObject({ a: '1', g: '7' });
  expect(match('file://{repo}/{+path}', `file://r/${'a/'.repeat(500)}b`)).toMatchObject({ repo: 'r' });
});

test('a URI that is too long or too ambiguous matches nothing', () => {
  expect(match('x://{a}', 'x://'.padEnd(2048, 'a'))).toBeDefined();
  expect(match('x://{a}', 'x://'.padEnd(2049, 'a'))).toBeUndefined();
  expect(match('x://{a}-{b}-{c}', `x://${'-'.repeat(100)}`)).toBeDefined();
  expect(match('x://{a}-{b}-{c}', `x://${'-'.repeat(101)}`)).toBeUndefined();
});

test.each([
  'x://{a}-{b}-{c}-{d}-{e}/z',
  'x://{a}{b}{c}{d}{e}/z',
  'x://{+a}/{+b}/{+c}/{+d}/{+e}z',
  'x://{a}{.b}{.c}{.d}{.e}/z',
])('%s does not hang on a long run of separators', (template) => {
  for (const filler of '-/.') expect(match(template, `x://${filler.repeat(2000)}/`)).toBeUndefined();
});
