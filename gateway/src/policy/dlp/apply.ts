import { Fault } from '@fusegate/sdk/contracts';
import type { Server } from '../../directory/servers.ts';
import type { MapText } from '../map-text.ts';
import type { Finding, Side } from './screen.ts';

/** Finding every match can take a search from each character. Up to this many steps that needs no deadline. */
const SHORT_RUN_STEPS = 20_000_000;

interface Scanning<Value> {
  side: Side;
  /** At least the length of all the text in the value. */
  chars: number;
  findings: Finding[];
  /** Gives the value with its text mapped. */
  rewrite(map: MapText): Value;
}

const ADVICE = {
  arguments: 'Nothing ran. Leave that data out, and call again.',
  results: 'The call ran, but its result is withheld. Do not repeat it; ask for less, or tell the user.',
};

/** Gives the redacted value, or nothing when the server has no rule for this side. Throws when a rule blocks it. */
export function applyDlp<Value>({ dlp, allowance }: Server, scanning: Scanning<Value>): Value | undefined {
  const { side, chars, findings } = scanning;
  const screen = dlp[side];
  if (!screen) return undefined;
  const work = (): Value => scanning.rewrite((text) => screen.scan(text, findings));
  let value: Value;
  if (screen.steps === 0) value = work();
  else value = screen.steps * chars * chars < SHORT_RUN_STEPS ? allowance.run(work) : allowance.runWithDeadline(work);

  const blocked = findings.filter((finding) => finding.in === side && finding.action === 'block');
  if (blocked.length === 0) return value;
  const rules = blocked.map(({ rule }) => rule).join(', ');
  throw new Fault('dlp_blocked', `This server's data policy does not allow "${rules}" in ${side}. ${ADVICE[side]}`);
}
