import { f } from './context.ts';
import { tools } from './generated/index.ts';

// Add your own tools and middleware here. To leave out a generated tool, filter the list by `tool.getName()`.
export const registry = f.registry();
registry.registerAll(...tools);
