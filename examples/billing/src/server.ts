import { startServer } from '@mcpfusion/core';
import { f, getInvoice, listInvoices, voidInvoice } from './tools.ts';

const registry = f.registry();
registry.registerAll(listInvoices, getInvoice, voidInvoice);

void startServer({ name: 'billing', registry });
