// A large connector as authors write them: all of zod, a JWT library, and forty tools with their schemas.
import { initMCPFusion, startServer } from '@mcpfusion/core';
import * as jose from 'jose';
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
void startServer({ name: 'large', registry });
