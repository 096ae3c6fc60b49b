import { completeTask, f, listTasks } from './tools.ts';

export const registry = f.registry();
registry.registerAll(listTasks, completeTask);
