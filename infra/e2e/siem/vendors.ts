// Each vendor's intake, as its documents describe it. A failed assertion is a violation.
import assert from 'node:assert/strict';
import type { IncomingHttpHeaders } from 'node:http';
import { Webhook } from 'standardwebhooks';
import { POISON, type Json, type Trouble } from './stand-in.ts';

export interface Posted {
  headers: IncomingHttpHeaders;
  body: string;
  take: (record: Json) => void;
  /** Asked of a vendor that can throttle part of a request. */
  trouble?: Trouble;
}

export interface Vendor {
  path: string;
  token: string;
  maxBytes: number;
  takesGzip: boolean;
  throttlesItems?: boolean;
  /** Makes one installation of it. */
  open(token: string): (posted: Posted) => [status: number, body: unknown];
}

const isPoison = (value: unknown): boolean => JSON.stringify(value).includes(POISON);

const splunk: Vendor = {
  path: '/services/collector/event',
  token: '6f1c5c1e-52c4-4a0e-9a43-0b6f0d7b3a11',
  maxBytes: 1_000_000,
  takesGzip: true,
  open: (token) => (posted) => {
    if (posted.headers.authorization !== `Splunk ${token}`) return [403, { text: 'Invalid token', code: 4 }];
    for (const [index, line] of posted.body.split('\n').entries()) {
      const { time, event, ...rest } = JSON.parse(line);
      assert.ok(typeof time === 'number' && time < 1e10, 'time is in seconds');
      for (const key of Object.keys(rest)) assert.match(key, /^(host|source|sourcetype|index|fields)$/);
      if (isPoison(event)) return [400, { text: 'Invalid data format', code: 6, 'invalid-event-number': index }];
      posted.take(event);
    }
    return [200, { text: 'Success', code: 0 }];
  },
};

const datadog: Vendor = {
  path: '/api/v2/logs',
  token: '0123456789abcdef0123456789abcdef',
  maxBytes: 5_000_000,
  takesGzip: true,
  open: (token) => (posted) => {
    if (posted.headers['dd-api-key'] !== token) return [403, { errors: [{ status: '403', title: 'Forbidden' }] }];
    assert.equal(posted.headers['content-type'], 'application/json');
    const logs: Json[] = JSON.parse(posted.body);
    assert.ok(logs.length <= 1000, 'at most 1,000 entries');
    if (isPoison(logs)) return [400, { errors: [{ status: '400', title: 'Bad Request' }] }];
    for (const { message, timestamp = Date.now(), audit } of logs) {
      assert.equal(typeof message, 'string');
      assert.ok(Date.now() - timestamp < 18 * 3_600_000, 'at most 18 hours old');
      posted.take(audit);
    }
    return [202, {}];
  },
};

const elasticsearch: Vendor = {
  path: '/_bulk',
  token: 'dGVzdC1pZDp0ZXN0LWtleQ==',
  maxBytes: 100_000_000,
  takesGzip: true,
  throttlesItems: true,
  open(token) {
    const ids = new Set<string>();
    return (posted) => {
      if (posted.headers.authorization !== `ApiKey ${token}`) return [401, { error: { type: 'security_exception' } }];
      assert.equal(posted.headers['content-type'], 'application/x-ndjson');
      const lines = posted.body.split('\n');
      assert.equal(lines.pop(), '', 'the body ends in a newline');
      const items = [];
      const failed = (status: number, type: string): Json => ({ create: { status, error: { type, reason: type } } });
      for (let at = 0; at < lines.length; at += 2) {
        const { _id: id, _index: index } = JSON.parse(lines[at] ?? '').create;
        const { '@timestamp': time, ...document } = JSON.parse(lines[at + 1] ?? '');
        assert.ok(id && index && Date.parse(time), 'an id, an index and a @timestamp');
        if (posted.trouble && at >= lines.length / 2 - 1) items.push(failed(429, 'es_rejected_execution_exception'));
        else if (isPoison(document)) items.push(failed(400, 'document_parsing_exception'));
        else if (ids.has(id)) items.push(failed(409, 'version_conflict_engine_exception'));
        else {
          ids.add(id);
          posted.take(document);
          items.push({ create: { _id: id, status: 201, result: 'created' } });
        }
      }
      return [200, { took: 1, errors: items.some(({ create }) => create.error), items }];
    };
  },
};

const otlp: Vendor = {
  path: '/v1/logs',
  token: 'token-of-the-collector',
  maxBytes: 4 * 2 ** 20,
  takesGzip: true,
  open: (token) => (posted) => {
    if (posted.headers.authorization !== `Bearer ${token}`) return [401, { code: 16, message: 'unauthenticated' }];
    assert.equal(posted.headers['content-type'], 'application/json');
    const records: Json[] = JSON.parse(posted.body).resourceLogs[0].scopeLogs[0].logRecords;
    for (const { timeUnixNano, severityNumber, body } of records) {
      assert.match(timeUnixNano, /^\d{19}$/);
      assert.equal(typeof severityNumber, 'number');
      if (!isPoison(body)) posted.take(JSON.parse(body.stringValue));
    }
    const rejected = records.filter(isPoison).length;
    return [
      200,
      { partialSuccess: rejected ? { rejectedLogRecords: String(rejected), errorMessage: 'bad record' } : {} },
    ];
  },
};

const webhook: Vendor = {
  path: '/hook',
  token: `whsec_${Buffer.from('the secret of a test webhook').toString('base64')}`,
  maxBytes: 1_000_000,
  takesGzip: false,
  open(token) {
    const bodies = new Map<unknown, string>();
    return ({ headers, body, take }) => {
      const signed = Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, String(value)]));
      try {
        new Webhook(token).verify(body, signed);
      } catch {
        return [401, {}];
      }
      assert.equal(bodies.get(signed['webhook-id']) ?? body, body, 'one id is one message');
      bodies.set(signed['webhook-id'], body);
      const { type, timestamp, data } = JSON.parse(body);
      assert.ok(type && Date.parse(timestamp), 'a type and a timestamp');
      if (isPoison(data)) return [422, {}];
      for (const record of data) take(record);
      return [200, {}];
    };
  },
};

export const VENDORS = { splunk, datadog, elasticsearch, otlp, webhook };
