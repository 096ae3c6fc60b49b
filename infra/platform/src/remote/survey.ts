import { createMasker, Fault, type Manifest } from '@fusegate/sdk/contracts';
import { METHOD_NOT_FOUND, ProtocolError, type Client, type RequestOptions } from '@modelcontextprotocol/client';
import * as z from 'zod';
import type { Egress } from '../egress/egress.ts';
import { Errand } from './errand.ts';
import { secretsOf } from './secrets.ts';
import { Session, type Upstream } from './session.ts';
import { toManifest, type Listed } from './to-manifest.ts';

const TIMEOUT_MS = 30_000;
const MAX_PAGES = 500;
/** Some servers list a tool only to a client that can answer what it asks. */
const CAPABILITIES = { elicitation: { form: {}, url: {} }, sampling: { tools: {} }, roots: {} };

const pageSchema = z.looseObject({ nextCursor: z.string().nullish() });

export interface Survey {
  manifest: Manifest;
  protocolVersion: string | undefined;
}

async function readLists(client: Client, options: RequestOptions): Promise<Listed> {
  async function read(method: string, field: string): Promise<unknown[]> {
    const pages: unknown[][] = [];
    let cursor: string | undefined;
    do {
      if (pages.length === MAX_PAGES)
        throw new Fault('result_too_large', `The remote server's ${method} has more than ${MAX_PAGES} pages.`);
      const page = await client.request({ method, params: { cursor } }, pageSchema, options);
      pages.push(z.array(z.unknown()).parse(page[field]));
      cursor = page.nextCursor ?? undefined;
    } while (cursor);
    return pages.flat();
  }

  const offered = client.getServerCapabilities() ?? {};
  const list = async (capability: keyof typeof offered, method: string, field: string): Promise<unknown[]> => {
    try {
      return offered[capability] ? await read(method, field) : [];
    } catch (error) {
      if (!(error instanceof ProtocolError)) throw error;
      if (error.code === METHOD_NOT_FOUND) return [];
      throw new Fault('egress_failed', `The remote server answered ${method} with the error ${error.code}.`);
    }
  };
  return {
    name: client.getServerVersion()?.name,
    version: client.getServerVersion()?.version,
    instructions: client.getInstructions(),
    tools: await list('tools', 'tools/list', 'tools'),
    prompts: await list('prompts', 'prompts/list', 'prompts'),
    resources: await list('resources', 'resources/list', 'resources'),
    resourceTemplates: await list('resources', 'resources/templates/list', 'resourceTemplates'),
  };
}

/** Reads all that an upstream offers, in a session of its own and under one size cap. Rejects with a Fault. */
export async function survey(egress: Egress, upstream: Upstream, signal?: AbortSignal): Promise<Survey> {
  const session = new Session(egress, upstream, { capabilities: CAPABILITIES });
  const errand = new Errand(upstream);
  const stop = (): void =>
    errand.fail(
      new Fault('deadline_exceeded', `The remote server did not finish its lists in ${TIMEOUT_MS / 1000} s.`),
    );
  const timer = setTimeout(stop, TIMEOUT_MS).unref();
  signal?.addEventListener('abort', stop);
  try {
    return await session.run(errand, async (client, options) => ({
      manifest: toManifest(await readLists(client, options), createMasker(secretsOf(upstream))),
      protocolVersion: client.getNegotiatedProtocolVersion(),
    }));
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', stop);
    errand.finish();
    session.retire();
  }
}
