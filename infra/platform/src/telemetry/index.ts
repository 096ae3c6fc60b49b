export { openCapture, sealCapture } from './captures.ts';
export { healthSchema, nodeHealthSchema, type Health, type NodeHealth } from './health.ts';
export { formatMetrics, type Metric, type Sample } from './metrics.ts';
