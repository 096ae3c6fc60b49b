import { createPresenter, defineModel, initMCPFusion, startServer } from '@mcpfusion/core';
import { fetchOrders, loadOrders, readText } from '../features/work.ts';
import { findOrders } from '../orders.ts';

const f = initMCPFusion();
const Order = defineModel('Order', (m) => {
  m.casts({ id: m.string(), customer: m.string(), totalCents: m.number(), status: m.string() });
});

const registry = f.registry();
registry.registerAll(
  f
    .query('find_orders')
    .withString('customer')
    .withNumber('limit')
    .handle(({ customer, limit }) => findOrders(customer, limit)),
  f
    .action('place_orders')
    .withString('customer')
    .withNumber('limit')
    .handle(({ customer, limit }) => findOrders(customer, limit)),
  f
    .mutation('cancel_orders')
    .withString('customer')
    .withNumber('limit')
    .handle(({ customer, limit }) => findOrders(customer, limit)),
  f
    .query('present_orders')
    .withString('customer')
    .withNumber('limit')
    .returns(createPresenter('Order').schema(Order))
    .handle(({ customer, limit }) => loadOrders(customer, limit)),
  f
    .query('read_text')
    .withEnum('prose', ['ascii', 'mixed', 'personal'])
    .withNumber('chars')
    .handle(({ prose, chars }) => readText(prose, chars)),
  f
    .query('count_text')
    .withString('text')
    .handle(({ text }) => `${text.length} characters`),
  f
    .query('fetch_orders')
    .withString('url')
    .handle(({ url }) => fetchOrders(url)),
);
void startServer({ name: 'features', registry });
