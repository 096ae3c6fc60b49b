// A connector that carries the official SDK, which builds its protocol's schemas as it loads.
import { initMCPFusion, startServer } from '@mcpfusion/core';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { z } from 'zod';
import { findOrders } from './orders.ts';

const f = initMCPFusion();
const registry = f.registry();
registry.registerAll(
  f
    .query('find_orders')
    .withString('customer')
    .withNumber('limit')
    .handle(({ customer, limit }) => findOrders(customer, limit)),
  f.query('exports').handle(() => [Server.name, ...Object.keys(z)]),
);
void startServer({ name: 'large', registry });
