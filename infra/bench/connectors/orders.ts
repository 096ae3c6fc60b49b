import { createPresenter, defineModel, initMCPFusion, startServer } from '@mcpfusion/core';
import { findOrders } from '../orders.ts';

const f = initMCPFusion();
const Order = defineModel('Order', (m) => {
  m.casts({ id: m.string(), customer: m.string(), totalCents: m.number(), status: m.string() });
});

const registry = f.registry();
registry.register(
  f
    .query('find_orders')
    .withString('customer')
    .withNumber('limit')
    .returns(createPresenter('Order').schema(Order))
    .handle(({ customer, limit }) => findOrders(customer, limit)),
);
void startServer({ name: 'orders', registry });
