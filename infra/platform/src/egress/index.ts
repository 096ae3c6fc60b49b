export { parseCidrs, type Cidr } from './addresses.ts';
export { createEgress, type Egress } from './egress.ts';
export { isHostPattern } from './host-patterns.ts';
