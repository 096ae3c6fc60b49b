import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

/** Every file under `folder`, in a fixed order, named from `root` with forward slashes. */
export function readTree(root: string, folder: string): { name: string; data: Buffer }[] {
  return readdirSync(join(root, folder))
    .sort()
    .map((entry) => `${folder}/${entry}`)
    .flatMap((name) =>
      statSync(join(root, name)).isDirectory() ? readTree(root, name) : { name, data: readFileSync(join(root, name)) },
    );
}
