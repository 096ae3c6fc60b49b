import { join } from 'node:path';
import { SDK_ROOT } from '../installation.ts';
import { readTree } from './read-tree.ts';

export const TEMPLATES = join(SDK_ROOT, 'dist/templates');

/** The files of one template, by their path in a project of this name. */
export function readTemplate(template: string, projectName: string): [path: string, text: string][] {
  return readTree(TEMPLATES, template).map(({ name, data }) => [
    // Under its real name, npm would leave the file out of the SDK's package.
    name.slice(template.length + 1).replace(/^_gitignore$/, '.gitignore'),
    data.toString().replaceAll('__NAME__', projectName),
  ]);
}
