import { createPresenter, initMCPFusion, startServer } from '@mcpfusion/core';
import * as z from 'zod';
import { loadOrders } from '../features/work.ts';

const f = initMCPFusion();
const order = z.object({ id: z.string(), customer: z.string(), totalCents: z.number(), status: z.string() });

const registry = f.registry();
registry.register(
  f
    .query('present_orders')
    .withString('customer')
    .withNumber('limit')
    .returns(createPresenter('Order').schema(order))
    .handle(({ customer, limit }) => loadOrders(customer, limit)),
);
void startServer({ name: 'with-zod', registry });
