import { createPresenter, ui } from '@mcpfusion/core';
import { TaskModel } from './model.ts';

export const TaskPresenter = createPresenter('Task')
  .schema(TaskModel)
  .limit(50)
  .ui((task) => [ui.markdown(`**${task.title}** is ${task.status}.`)])
  .suggest((task) => (task.status === 'open' ? [{ tool: 'tasks.complete', reason: 'Mark a task as done' }] : []));
