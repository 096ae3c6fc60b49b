/**
 * Whether an escaped path segment could name another path. URLs resolve "." and ".." even when escaped, and some servers
 * unescape a slash, or drop what follows a semicolon, before they route.
 */
export function leavesItsPlace(segment: string): boolean {
  return segment === '' || /(?:^|%2F|%5C)\.\.?(?:$|%2F|%5C|%3B)/.test(segment);
}
