import { Fault } from '@fusegate/sdk/contracts';
import type { Server } from '../../directory/servers.ts';
import type { MapText } from '../map-text.ts';
import type { Finding, Side } from './screen.ts';

interface Scanning<Value> {
  side: Side;
  /** At least the length of all the text in the value. */
  chars: number;
  findings: Finding[];
  /** Gives the value with its text mapped. */
  rewrite(map: MapText): Value;
}

export const ADVICE = {
  arguments: 'Nothing ran. Leave that data out, and call again.',
  results: 'The call ran, but its result is withheld. Do not repeat it; ask for less, or tell the user.',
};

/** Gives the redacted value, or nothing when the server has no rule for this side. Throws when a rule blocks it. */
export function applyDlp<Value>(
  { dlp, allowance }: Pick<Server, 'dlp' | 'allowance'>,
  scanning: Scanning<Value>,
): Value | undefined {
  const { side, chars, findings } = scanning;
  const screen = dlp[side];
  if (!screen) return undefined;
  const work = (): Value => scanning.rewrite((text) => screen.scan(text, findings));
  const value = allowance.run({ chars, steps: screen.stepsFor(chars), advice: ADVICE[side], work });

  const blocked = findings.filter((finding) => finding.in === side && finding.action === 'block');
  if (blocked.length === 0) return value;
  const rules = blocked.map(({ rule }) => rule).join(', ');
  throw new Fault('dlp_blocked', `This server's data policy does not allow "${rules}" in ${side}. ${ADVICE[side]}`);
}
