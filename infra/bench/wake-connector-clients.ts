// A connector whose libraries do little as they load: zod, a JWT library, three HTTP clients, and forty tools.
import { initMCPFusion, startServer } from '@mcpfusion/core';
import { Octokit } from '@octokit/core';
import axios from 'axios';
import * as jose from 'jose';
import ky from 'ky';
import { z } from 'zod';
import { findOrders } from './orders.ts';

const f = initMCPFusion();
const registry = f.registry();
registry.register(
  f
    .query('find_orders')
    .withString('customer')
    .withNumber('limit')
    .handle(({ customer, limit }) => findOrders(customer, limit)),
);
for (let index = 1; index < 40; index++) {
  const reply = z.object({ id: z.uuid(), email: z.email(), tags: z.array(z.string()), total: z.number().min(index) });
  registry.register(
    f
      .query(`report_${index}`)
      .withString('token')
      .withString('library')
      .handle(({ token, library }) => [reply.parse(jose.decodeJwt(token)), Object.keys(library === 'z' ? z : jose)]),
  );
}
const github = new Octokit();
const backend = axios.create({ baseURL: 'https://backend.invalid' });
registry.register(f.query('repositories').handle(() => github.request('GET /user/repos')));
registry.register(f.query('status').handle(() => backend.get('/status')));
registry.register(f.query('health').handle(() => ky('https://backend.invalid/health').json()));
void startServer({ name: 'large', registry });
