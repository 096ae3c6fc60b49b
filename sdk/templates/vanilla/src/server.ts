import { startServer } from '@mcpfusion/core';
import { completeTask, f, listTasks } from './tools.ts';

export const registry = f.registry();
registry.registerAll(listTasks, completeTask);

void startServer({ name: '__NAME__', version: '0.1.0', registry });
