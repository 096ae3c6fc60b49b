// Applies a server's DLP rules to text. Every rule sees the text as it was sent, so one rule's redaction cannot hide
// a finding from another. It finds what is written plainly; it cannot find what has been encoded.
import type { DlpRule } from '@fusegate/platform';
import { RE2JS } from 're2js';
import { BUILT_IN, type Detector } from './detectors.ts';

type Span = [start: number, end: number];
type Find = (text: string) => Span[];
export type Side = DlpRule['on'][number];

/** For the audit log: what matched and how often, never the text. */
export interface Finding {
  rule: string;
  in: Side;
  action: DlpRule['action'];
  count: number;
}

export interface Screen {
  /** The most that scanning this much text can cost. */
  stepsFor(chars: number): number;
  /** Gives the text, redacted, and adds to `findings`. */
  scan(text: string, findings: Finding[]): string;
}

const NONE: Span[] = [];
/** What one character can cost a built-in detector. */
const DETECTOR_STEPS = 50;

function findBuiltIn(detector: Detector): Find {
  const { hint, pattern } = detector;
  return (text) => {
    if (!hint.test(text)) return NONE;
    const spans: Span[] = [];
    pattern.lastIndex = 0;
    for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
      const length = detector.confirm?.(match[0]) ?? match[0].length;
      if (length > 0) spans.push([match.index - (match[1]?.length ?? 0), match.index + length]);
      pattern.lastIndex = match.index + Math.max(length, 1);
    }
    return spans;
  };
}

function findOwn(pattern: string): Find {
  let compiled: RE2JS | undefined;
  return (text) => {
    // Put back only after a search that ended: one that the deadline stopped may have left its caches half written.
    const engine = compiled ?? RE2JS.compile(pattern);
    compiled = undefined;
    const spans: Span[] = [];
    if (engine.test(text)) {
      for (const matcher = engine.matcher(text); matcher.find();) {
        if (matcher.end() > matcher.start()) spans.push([matcher.start(), matcher.end()]);
      }
    }
    compiled = engine;
    return spans;
  };
}

function redact(text: string, marks: { span: Span; rule: string }[]): string {
  let [redacted, at] = ['', 0];
  for (const { span, rule } of marks.sort((a, b) => a.span[0] - b.span[0])) {
    if (span[0] >= at) redacted += `${text.slice(at, span[0])}[REDACTED:${rule}]`;
    at = Math.max(at, span[1]);
  }
  return redacted + text.slice(at);
}

export function compileScreen(allRules: DlpRule[], side: Side): Screen | undefined {
  const rules = allRules
    .filter(({ on }) => on.includes(side))
    .map(({ action, ...what }) =>
      'detector' in what
        ? { action, rule: what.detector, find: findBuiltIn(BUILT_IN[what.detector]), steps: 0 }
        : { action, rule: what.name, find: findOwn(what.pattern), steps: RE2JS.compile(what.pattern).programSize() },
    );
  if (rules.length === 0) return undefined;
  const ownSteps = rules.reduce((sum, { steps }) => sum + steps, 0);

  return {
    // Finding every match of a tenant's pattern can take a search from each character.
    stepsFor: (chars) => chars * (rules.length * DETECTOR_STEPS + ownSteps * chars),
    scan(text, findings) {
      const marks: { span: Span; rule: string }[] = [];
      for (const { rule, action, find } of rules) {
        const spans = find(text);
        if (spans.length === 0) continue;
        const known = findings.find((each) => each.rule === rule && each.in === side && each.action === action);
        if (known) known.count += spans.length;
        else findings.push({ rule, in: side, action, count: spans.length });
        if (action === 'redact') for (const span of spans) marks.push({ span, rule });
      }
      return marks.length > 0 ? redact(text, marks) : text;
    },
  };
}
