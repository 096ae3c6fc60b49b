import { startServer } from '@mcpfusion/core';
import { contextFactory } from './context.ts';
import { credentials } from './generated/index.ts';
import { registry } from './registry.ts';

export { registry };

void startServer({ name: '__NAME__', version: '0.1.0', registry, credentials, contextFactory });
