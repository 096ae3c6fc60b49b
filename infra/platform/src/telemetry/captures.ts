// A capture is encrypted for its call, so one copied under another call, server or tenant does not open.
import { captureSchema, type Capture } from '@fusegate/sdk/contracts';
import type { Keyring, SecretPlace } from '../keys/keyring.ts';

interface CallPlace {
  tenantId: string;
  serverId: string;
  callId: string;
}

/** No secret's name has a space. */
function placeOf({ tenantId, serverId, callId }: CallPlace): SecretPlace {
  return { tenantId, serverId, name: `capture ${callId}` };
}

export function sealCapture(keyring: Keyring, call: CallPlace, capture: Capture): string {
  return Buffer.from(keyring.encrypt(placeOf(call), JSON.stringify(capture))).toString('base64');
}

export function openCapture(keyring: Keyring, call: CallPlace, sealed: string): Capture {
  return captureSchema.parse(JSON.parse(keyring.decrypt(placeOf(call), Buffer.from(sealed, 'base64'))));
}
