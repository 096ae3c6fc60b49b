// Loaded into the node under measurement. On a signal it collects its garbage and prints what is left.
process.on('SIGUSR2', () => {
  gc?.();
  const { heapUsed, external } = process.memoryUsage();
  console.log(`live bytes: ${heapUsed + external} at ${Date.now()}`);
});
