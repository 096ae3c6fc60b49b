const { now } = Date;

/** Gives a function that counts a line, and says how many more this second has room for: below 0, it is over. */
export function createLogBudget(linesPerSecond: number): () => number {
  let startedAt = 0;
  let left = 0;
  return () => {
    const time = now();
    if (Math.abs(time - startedAt) >= 1000) {
      startedAt = time;
      left = linesPerSecond;
    }
    return --left;
  };
}
