import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { allowanceOf } from '../allowance.ts';
import { mapMessage } from '../map-text.ts';
import { applyDlp } from './apply.ts';
import { BUILT_IN } from './detectors.ts';
import { compileScreen } from './screen.ts';

const screenOf = (...rules) =>
  compileScreen(
    rules.map((rule) => ({ action: 'redact', on: ['results'], ...rule })),
    'results',
  );
const everything = screenOf(...Object.keys(BUILT_IN).map((detector) => ({ detector })));

const SAMPLES = [
  ['keys', `fg_agent_${'a1'.repeat(32)}`],
  ['keys', `AKIA${'Q7'.repeat(8)}`],
  ['keys', `ghp_${'xY3'.repeat(12)}`],
  ['keys', `sk_live_${'xY3'.repeat(8)}`],
  ['keys', `eyJ${'h'.repeat(12)}.eyJ${'b'.repeat(20)}.${'s'.repeat(43)}`],
  ['keys', `-----BEGIN RSA ${'PRIVATE'} KEY-----\nTUlJ\nRW9n\n-----END RSA PRIVATE KEY-----`],
  ['card', '4111111111111111'],
  ['card', '5555 5555 5555 4444'],
  ['card', '3782-822463-10005'],
  ['email', 'first.last+tag@mail.example.com'],
  ['phone', '+44 20 7946 0958'],
  ['phone', '(202) 555-0143'],
  ['ssn', '078-05-1120'],
  ['iban', 'GB82WEST12345698765432'],
  ['iban', 'DE89 3704 0044 0532 0130 00'],
];

test.each(SAMPLES)('%s: %s is redacted whole, in prose and inside JSON', (rule, sample) => {
  const redacted = `[REDACTED:${rule}]`;
  expect(everything.scan(`Use ${sample}, thanks.`, [])).toBe(`Use ${redacted}, thanks.`);
  expect(JSON.parse(everything.scan(JSON.stringify({ note: `Use:\n${sample}` }), []))).toEqual({
    note: `Use:\n${redacted}`,
  });
});

test.each([
  '4111111111111112',
  '1798761600000',
  '0.4111111111111111',
  '01a2e05f-4111-1111-1111-111182420d63',
  '2027-01-04T11:05:13+01:00',
  'task-management-and-other-very-long-hyphenated-words',
  'GB00WEST12345698765432',
  'lodash@4.17.21',
])('%s is left alone', (text) => expect(everything.scan(text, [])).toBe(text));

test('a card is found when its expiry follows it', () => {
  expect(everything.scan('4111 1111 1111 1111 12 29', [])).toBe('[REDACTED:card] 12 29');
});

test('findings say what matched and how often, and one redaction hides nothing from another rule', () => {
  const findings = [];
  const screen = screenOf({ detector: 'email' }, { name: 'staff', pattern: 'EMP-\\d+', action: 'report' });
  expect(screen.scan('EMP-1@example.com and EMP-2', findings)).toBe('[REDACTED:email] and EMP-2');
  expect(findings).toEqual([
    { rule: 'email', in: 'results', action: 'redact', count: 1 },
    { rule: 'staff', in: 'results', action: 'report', count: 2 },
  ]);
});

test('no sample survives, wherever it lies in a result', async () => {
  const wrap = fc.array(
    fc.constantFrom(
      (inner) => [inner],
      (inner) => ({ type: inner }),
      (inner) => ({ data: inner, mimeType: 'x' }),
    ),
    { maxLength: 4 },
  );
  await fc.assert(
    fc.property(fc.constantFrom(...SAMPLES), wrap, fc.boolean(), ([, sample], layers, asKey) => {
      const structuredContent = layers.reduce((inner, layer) => layer(inner), asKey ? { [sample]: 1 } : sample);
      const result = { content: [{ type: 'text', text: sample }], structuredContent };
      expect(JSON.stringify(mapMessage(result, (text) => everything.scan(text, [])))).not.toContain(
        JSON.stringify(sample).slice(1, -1),
      );
    }),
    { seed: 1 },
  );
});

test("a rule leaves the protocol's own words and an image's bytes as they are", () => {
  const screen = screenOf({ name: 'word', pattern: '[a-z]+' });
  const image = { type: 'image', data: 'abcd', mimeType: 'image/png' };
  expect(mapMessage({ content: [image, { type: 'text', text: 'hi' }] }, (text) => screen.scan(text, []))).toEqual({
    content: [image, { type: 'text', text: '[REDACTED:word]' }],
  });
});

test.each(['a', 'a.', 'a@', 'a@a.', '4', '4111 ', '+1', 'eyJ', 'sk-', '-----BEGIN PRIVATE KEY-----', 'GB82 '])(
  'a megabyte of %j does not stall the detectors',
  (unit) => expect(everything.scan(unit.repeat(1e6 / unit.length), []).length).toBeGreaterThan(0),
);

test.each(['type', 'role', 'method', 'mode', 'level', 'mimeType', 'blob', 'data', 'action'])(
  "a form's field named %s is screened like any other, as text and as a number",
  (field) => {
    for (const card of ['4111 1111 1111 1111', 4111111111111111]) {
      const answers = { pay: { action: 'accept', content: { type: 'image', uri: 'x', [field]: card } } };
      expect(mapMessage(answers, (text) => everything.scan(text, [])).pay.content[field]).toBe('[REDACTED:card]');
    }
  },
);

test('keys that are redacted alike keep all their values', () => {
  const structuredContent = JSON.parse('{"a@example.com": 1, "b@example.com": 2, "__proto__": 3}');
  expect(JSON.stringify(mapMessage({ structuredContent }, (text) => everything.scan(text, [])).structuredContent)).toBe(
    '{"[REDACTED:email]":1,"[REDACTED:email] 2":2,"__proto__":3}',
  );
});

const slow = screenOf({ name: 'slow', pattern: 'a*b|a' });
const apply = (allowance, text, screen = slow) =>
  applyDlp(
    { dlp: { results: screen }, allowance },
    { side: 'results', chars: text.length, findings: [], rewrite: (map) => map(text) },
  );

test('addresses that touch are each redacted whole', () => {
  expect(everything.scan('to a@example.com.b@example.org,c@example.net', [])).toBe(
    'to [REDACTED:email],[REDACTED:email]',
  );
});

test("a tenant's slow pattern is stopped and fails closed, and a neighbour's still runs", () => {
  const acme = allowanceOf('acme');
  for (let round = 0; round < 3; round++) expect(() => apply(acme, 'a'.repeat(200_000))).toThrow('took too long');
  expect(() => apply(acme, 'x'.repeat(1000))).toThrow('The call ran');
  expect(apply(acme, 'a')).toBe('[REDACTED:slow]');
  expect(apply(allowanceOf('globex'), 'x'.repeat(1000))).toHaveLength(1000);
});

test("one principal's slow data cannot use up its tenant's allowance", () => {
  for (let round = 0; round < 5; round++)
    expect(() => apply(allowanceOf('initech', 'a'), 'a'.repeat(200_000))).toThrow('took too long');
  expect(apply(allowanceOf('initech', 'b'), 'x'.repeat(1000))).toHaveLength(1000);
});

test('built-in detectors are stopped too', () => {
  const many = screenOf(...Array.from({ length: 30 }, () => ({ detector: 'card' })));
  expect(() => apply(allowanceOf('hooli'), '4111 '.repeat(400_000), many)).toThrow('took too long');
});
