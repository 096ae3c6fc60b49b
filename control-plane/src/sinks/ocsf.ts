// OCSF 1.3 "API Activity". The whole record goes along as `unmapped`, so the mapping loses nothing.
import { isIP } from 'node:net';
import type { Facts } from '../audit/summary.ts';
import type { Entry } from './channel.ts';

const CLASS_UID = 6003;
const PRODUCT = { name: 'Fusegate', vendor_name: 'Fusegate' };
const ACTIVITY_IDS = { Create: 1, Read: 2, Update: 3, Delete: 4, Other: 99 };
/** The record has these escaped, and parsing it has undone that. */
const LINE_BREAKING = /[\u0080-\u009f\u2028\u2029]/g;

type Activity = keyof typeof ACTIVITY_IDS;

/** The fields that have a place in OCSF. Any of them may be missing, or of another type in some kind of event. */
type Fields = Partial<Record<string, unknown>> & {
  principal?: Partial<Record<string, unknown>>;
  members?: Facts['members'];
};

const escape = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
const text = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);

function activityOf(type: string, verb: unknown): Activity {
  if (verb === 'query' || /\.(read|get)$/.test(type)) return 'Read';
  if (verb === 'mutation' || /\.(updated|set|rotated|renamed|activated|rolled_back)$/.test(type)) return 'Update';
  if (/\.(created|added|granted)$/.test(type)) return 'Create';
  return /\.(deleted|removed|revoked|withdrawn|cleared)$/.test(type) ? 'Delete' : 'Other';
}

function toResource({ serverId, tool }: { serverId: string; tool: string }): object {
  return { type: 'server', uid: serverId, data: { tool } };
}

export function toOcsf({ id, time, type, json: line }: Entry): string {
  const fields: Fields = JSON.parse(line);
  const { principal, durationMs, seq } = fields;
  const [outcome, address, tool] = [text(fields.outcome), text(fields.address), text(fields.tool)];
  const activity = activityOf(type, fields.verb);
  const hasFailed = outcome ? outcome !== 'ok' : /(failed|refused|refusals)$/.test(type);
  const kind = text(principal?.kind);
  const mapped = {
    class_uid: CLASS_UID,
    class_name: 'API Activity',
    category_uid: 6,
    category_name: 'Application Activity',
    activity_id: ACTIVITY_IDS[activity],
    activity_name: activity === 'Other' ? type : activity,
    type_uid: CLASS_UID * 100 + ACTIVITY_IDS[activity],
    time: Date.parse(time),
    severity_id: hasFailed ? 2 : 1,
    // A call that has only started has no result yet.
    status_id: type === 'tool.started' ? 0 : 1 + Number(hasFailed),
    status_code: outcome,
    duration: typeof durationMs === 'number' ? Math.round(durationMs) : undefined,
    metadata: {
      version: '1.3.0',
      product: PRODUCT,
      uid: id,
      event_code: type,
      sequence: seq,
      tenant_uid: fields.tenantId,
      correlation_uid: text(fields.callId),
    },
    actor: kind
      ? { user: { uid: text(principal?.id), name: text(principal?.name) ?? kind, type_id: 99, type: kind } }
      : { app_name: PRODUCT.name },
    api: { operation: type, service: fields.serverId ? { uid: fields.serverId } : undefined },
    resources: tool ? [{ type: 'tool', name: tool }, ...(fields.members ?? []).map(toResource)] : undefined,
    src_endpoint: address && isIP(address) ? { ip: address } : { name: 'unknown' },
  };
  const json = JSON.stringify(mapped).replaceAll(LINE_BREAKING, escape);
  return `${json.slice(0, -1)},"unmapped":${line}}`;
}
