import { initMCPFusion } from '@mcpfusion/core';
import type { Task } from './model.ts';
import { TaskPresenter } from './presenter.ts';

export const f = initMCPFusion();

// Sample data, which is reset whenever the connector restarts. Replace it with calls to your backend.
const tasks: (Task & { internalNote: string })[] = [
  { id: 1, title: 'Create a connector', status: 'done', internalNote: 'The agent never sees this.' },
  { id: 2, title: 'Connect it to a backend', status: 'open', internalNote: 'Nor this.' },
];

export const listTasks = f
  .query('tasks.list')
  .describe('List the tasks')
  .withOptionalEnum('status', ['open', 'done'], 'Only tasks with this status')
  .returns(TaskPresenter)
  .handle(({ status }) => tasks.filter((task) => !status || task.status === status));

export const completeTask = f
  .mutation('tasks.complete')
  .describe('Mark a task as done')
  .withNumber('id', 'The id of the task')
  .returns(TaskPresenter)
  .handle(({ id }) => {
    const task = tasks.find((candidate) => candidate.id === id);
    if (!task) throw f.error('TaskNotFound', `There is no task ${id}.`).actions('tasks.list');
    task.status = 'done';
    return task;
  });
