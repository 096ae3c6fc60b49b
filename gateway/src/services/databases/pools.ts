import type { Socket } from 'node:net';
import type { DatabaseAddress, Egress, EgressPolicy } from '@fusegate/platform/egress';
import { Fault } from '@fusegate/sdk/contracts';
import pg from 'pg';
import { Connection } from './connection.ts';
import type { DatabaseLimits } from './limits.ts';
import { dialDatabase } from './wire.ts';

export interface DatabaseOwner {
  serverId: string;
  /** Changes with the secrets and the network, so that no connection outlives what allowed it. */
  version: string;
  network: EgressPolicy;
  /** By the credential's name. */
  databases: Map<string, DatabaseAddress>;
}

/** `release(true)` closes the connection; otherwise another call may get it. */
export type Borrowed = Connection & Pick<pg.PoolClient, 'release'>;

interface Pools {
  acquire(owner: DatabaseOwner, credential: string, address: DatabaseAddress): Promise<Borrowed>;
  close(): Promise<void>;
}

/** A pool for each server's credential, which lasts while it has a connection. */
export function createPools(egress: Egress, limits: DatabaseLimits): Pools {
  const pools = new Map<string, pg.Pool>();
  const owners = new WeakMap<pg.Pool, string>();

  function countConnections(tenantId: string): number {
    return pools.values().reduce((sum, pool) => sum + (owners.get(pool) === tenantId ? pool.totalCount : 0), 0);
  }

  function createPool(network: EgressPolicy, address: DatabaseAddress): pg.Pool {
    const dial = (): Promise<Socket> => dialDatabase(egress, network, address);
    const pool = new pg.Pool({
      max: limits.maxConnections,
      idleTimeoutMillis: limits.idleMs,
      connectionTimeoutMillis: limits.connectMs,
      Client: class extends Connection {
        constructor() {
          // The pool has not counted this one yet.
          const hasRoom = countConnections(network.tenantId) < limits.maxConnectionsPerTenant;
          const message = `This tenant already has ${limits.maxConnectionsPerTenant} database connections open.`;
          super({
            address,
            limits,
            dial: hasRoom ? dial : () => Promise.reject(new Fault('database_failed', message)),
          });
        }
      },
    });
    owners.set(pool, network.tenantId);
    // The pool has already dropped the idle connection that failed.
    return pool.on('error', () => {});
  }

  function forgetIfEmpty(key: string): void {
    const pool = pools.get(key);
    if (pool?.totalCount === 0 && pool.waitingCount === 0) pools.delete(key);
  }

  return {
    async acquire({ serverId, version, network }, credential, address) {
      const key = `${serverId} ${version} ${credential}`;
      const pool = pools.get(key) ?? createPool(network, address).on('remove', () => forgetIfEmpty(key));
      pools.set(key, pool);
      try {
        // The pool makes its clients from the class above.
        return (await pool.connect()) as Borrowed;
      } finally {
        forgetIfEmpty(key);
      }
    },
    async close() {
      // Ending a pool waits for its borrowed connections, which the guard is about to close.
      for (const pool of pools.values()) void pool.end();
      pools.clear();
    },
  };
}
