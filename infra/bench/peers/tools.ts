// What a peer serves. It registers only the tool that is called, since SDK 2.6 builds its server for each request.
import type { IncomingMessage, RequestListener } from 'node:http';
import { createRemoteJWKSet, jwtVerify } from 'jose';
import * as z from 'zod';
import { describeTool, fetchOrders, loadOrders, readText } from '../features/work.ts';
import { findOrders } from '../orders.ts';

export interface PeerSettings {
  tool?: string;
  /** Lists this many tools instead. */
  listed?: number;
  /** Each request must carry a JWT of this issuer, which is also where its keys are. */
  jwt?: { issuer: string; audience: string };
}

type Result = { content: { type: 'text'; text: string }[] };
type Tool = [config: { inputSchema: z.ZodObject }, answer: (input: unknown) => Result | Promise<Result>];

const { tool = 'find_orders', listed = 0, jwt }: PeerSettings = JSON.parse(process.env.BENCH_PEER ?? '{}');

function define<Input extends z.ZodObject>(
  inputSchema: Input,
  work: (input: z.infer<Input>) => string | object | Promise<object>,
): Tool {
  const toResult = (value: string | object): Result => ({
    content: [{ type: 'text', text: typeof value === 'string' ? value : JSON.stringify(value, null, 2) }],
  });
  return [
    { inputSchema },
    (input) => {
      // The SDK has parsed it with `inputSchema`.
      const value = work(input as z.infer<Input>);
      return value instanceof Promise ? value.then(toResult) : toResult(value);
    },
  ];
}

const ordersInput = z.strictObject({ customer: z.string(), limit: z.number() });
const orders = z.array(z.object({ id: z.string(), customer: z.string(), totalCents: z.number(), status: z.string() }));
const find = define(ordersInput, ({ customer, limit }) => findOrders(customer, limit));
const present = define(ordersInput, ({ customer, limit }) => orders.parse(loadOrders(customer, limit)));
const textInput = z.strictObject({ prose: z.enum(['ascii', 'mixed', 'personal']), chars: z.number() });
const TOOLS: Record<string, Tool> = {
  place_orders: find,
  present_orders: present,
  read_text: define(textInput, ({ prose, chars }) => readText(prose, chars)),
  count_text: define(z.strictObject({ text: z.string() }), ({ text }) => `${text.length} characters`),
  fetch_orders: define(z.strictObject({ url: z.string() }), ({ url }) => fetchOrders(url)),
};

/** The arguments of `registerTool`. */
export const TOOL: [name: string, ...Tool] = [tool, ...(TOOLS[tool] ?? find)];

/** Made once, which is far quicker than the SDKs' own handlers: they convert every schema for each request. */
export const LISTING = {
  tools: Array.from({ length: listed }, (_, index) => ({
    ...describeTool(index),
    inputSchema: {
      type: 'object' as const,
      properties: { customer: { type: 'string' }, limit: { type: 'number' } },
      required: ['customer', 'limit'],
      additionalProperties: false,
    },
    annotations: { readOnlyHint: true },
  })),
};

export function authenticated(listener: RequestListener): RequestListener {
  if (!jwt) return listener;
  const keys = createRemoteJWKSet(new URL(jwt.issuer));
  const verify = ({ headers }: IncomingMessage): Promise<unknown> =>
    jwtVerify(headers.authorization?.slice('Bearer '.length) ?? '', keys, jwt);
  return (request, response) =>
    void verify(request).then(
      () => listener(request, response),
      () => response.writeHead(401).end(),
    );
}
