import { defineModel } from '@mcpfusion/core';

export interface Task {
  id: number;
  title: string;
  status: 'open' | 'done';
}

// Only the fields cast here reach the agent, and a hidden one never does.
export const TaskModel = defineModel<Task>('Task', (m) => {
  m.casts({
    id: m.id(),
    title: m.string(),
    status: m.enum('"open" until the task is completed, then "done"', ['open', 'done']),
  });
  m.hidden(['internalNote']);
});
