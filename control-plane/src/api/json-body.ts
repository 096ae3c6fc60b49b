import { Fault } from '@fusegate/sdk/contracts';
import type { FastifyInstance } from 'fastify';

/** A schema describes every bad value that it meets, which for a megabyte of them takes 300 MB. */
const MAX_VALUES = 10_000;

function hasTooManyValues(body: unknown): boolean {
  const values = [body];
  for (const value of values) {
    const children = typeof value === 'object' && value !== null ? Object.values(value) : [];
    if (values.length + children.length > MAX_VALUES) return true;
    values.push(...children);
  }
  return false;
}

export function acceptJson(app: FastifyInstance): void {
  // Many clients name JSON as the type of every request, a DELETE with no body included.
  const parseJson = app.getDefaultJsonParser('error', 'error');
  app.removeAllContentTypeParsers();
  app.addContentTypeParser<string>('application/json', { parseAs: 'string' }, (request, body, done) =>
    body === '' ? done(null) : parseJson(request, body, done),
  );
  app.addHook('preValidation', async ({ body, routeOptions }) => {
    // An upload's lists pass its schema unread, and are bounded where they are used.
    if (!routeOptions.url?.endsWith('/deploy') && hasTooManyValues(body)) {
      throw new Fault('too_large', `A request body may hold ${MAX_VALUES} values.`);
    }
  });
}
