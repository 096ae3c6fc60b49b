export { nestsDeeperThan } from '@fusegate/platform';

/** How many values parsed JSON holds, itself included. Its nesting must already be bounded. */
export function countValues(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 1;
  let count = 1;
  for (const child of Array.isArray(value) ? value : Object.values(value)) count += countValues(child);
  return count;
}
