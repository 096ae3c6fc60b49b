import type { Call } from '@fusegate/sdk/contracts';
import type { CallRecord } from '../../call-record.ts';
import type { Server } from '../../directory/servers.ts';
import { allowanceOf } from '../allowance.ts';
import { mapMessage } from '../map-text.ts';
import { applyDlp } from './apply.ts';

/** Applies the server's rules to all that the caller supplied: its arguments, and its answers to requests for input. */
export function screenInput<Input extends Pick<Call, 'params' | 'inputResponses'>>(
  server: Server,
  input: Input,
  record: CallRecord,
  principalId: string,
): Input {
  if (!server.dlp.arguments) return input;
  const { argumentsJson, findings } = record;
  const { params, inputResponses } = input;
  const ours = { name: params.name, ...('of' in params && { of: params.of }) };
  const blanked = { ...params, name: '' };
  const rules = { dlp: server.dlp, allowance: allowanceOf(server.tenantId, principalId) };
  const screened = applyDlp(rules, {
    side: 'arguments',
    chars: argumentsJson.length + (inputResponses ? JSON.stringify(inputResponses).length : 0),
    findings,
    rewrite: (map) => ({
      params: { ...mapMessage(blanked, map), ...ours },
      inputResponses: mapMessage(inputResponses, map),
    }),
  });
  record.isScreened = true;
  return { ...input, ...screened };
}
