import formBody from '@fastify/formbody';
import { faultHeaders, toFault } from '@fusegate/platform';
import { Fault, FAULT_STATUS } from '@fusegate/sdk/contracts';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import * as z from 'zod';
import { requireOwnOrigin } from '../access/origin.ts';
import type { Deps } from '../deps.ts';
import { sendPage, type Page } from './layout.ts';

/** Pages are open to all, and are no part of the API's description. */
export const OPEN = { config: { needs: 'nothing' }, schema: { hide: true } } as const;

function explain({ log }: Deps, reply: FastifyReply, error: unknown): string {
  const issue = error instanceof z.ZodError ? error.issues[0] : undefined;
  const fault = issue ? new Fault('bad_request', `The ${issue.path.join(' ')} ${issue.message}.`) : toFault(error, log);
  reply.code(FAULT_STATUS[fault.code]).headers(faultHeaders(fault));
  return fault.message;
}

export function answerErrorsAsPages(app: FastifyInstance, deps: Deps): void {
  app.setErrorHandler((error, _request, reply) =>
    sendPage(reply, { title: 'Unable to continue', lead: explain(deps, reply, error) }),
  );
}

/** Makes this scope take forms, from our own pages only. */
export async function servePages(app: FastifyInstance, deps: Deps): Promise<void> {
  await app.register(formBody, { bodyLimit: 8 * 1024 });
  app.addHook('onRequest', async (request) => requireOwnOrigin(deps, request));
  answerErrorsAsPages(app, deps);
}

/** Reads a form or a query. Only a request that none of our pages makes can lack a field. */
export function readFields<Shape extends z.ZodRawShape>(shape: Shape, fields: unknown): z.infer<z.ZodObject<Shape>> {
  return z.object(shape).parse(fields ?? {}, { error: () => 'is missing or malformed' });
}

export interface FormPage {
  /** A page, or a URL to go to instead. `typed` is what a refused submission held. */
  show(request: FastifyRequest, typed: Record<string, string | undefined>, reply: FastifyReply): Promise<Page | string>;
  /** Resolves with the URL to go to. */
  submit(request: FastifyRequest, reply: FastifyReply): Promise<string>;
}

/** A page with a form. A refused submission shows the page again, with the reason. */
export function addFormPage(app: FastifyInstance, deps: Deps, path: string, page: FormPage): void {
  async function show(request: FastifyRequest, reply: FastifyReply, problem?: string): Promise<FastifyReply> {
    const shown = await page.show(request, z.record(z.string(), z.string()).catch({}).parse(request.body), reply);
    return typeof shown === 'string' ? reply.redirect(shown, 303) : sendPage(reply, { ...shown, problem });
  }
  app.get(path, OPEN, (request, reply) => show(request, reply));
  app.post(path, OPEN, async (request, reply) => {
    try {
      return reply.redirect(await page.submit(request, reply), 303);
    } catch (error) {
      return show(request, reply, explain(deps, reply, error));
    }
  });
}
