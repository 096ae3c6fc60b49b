/** Whether parsed JSON holds more than `levels` arrays or objects, one inside another. */
export function nestsDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (levels === 0) return true;
  for (const child of Array.isArray(value) ? value : Object.values(value)) {
    if (typeof child === 'object' && nestsDeeperThan(child, levels - 1)) return true;
  }
  return false;
}
