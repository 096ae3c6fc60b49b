import { startServer } from '@mcpfusion/core';
import { registry } from './registry.ts';

void startServer({ name: '__NAME__', version: '0.1.0', registry });
