import type { UseQueryResult } from '@tanstack/react-query';
import { useEffect, useRef, type ReactNode } from 'react';
import type { Output } from '../api/client.ts';
import { useApi } from '../api/queries.ts';
import { useServer } from '../shell/scope.ts';
import { Badge } from '../ui/text.tsx';

export type Offer = Output<'GET /servers/{serverId}/offer'>;
export type Tool = Offer['tools'][number];

/** What the active deployment offers. It is read again when another one takes over. */
export function useOffer(): UseQueryResult<Offer> {
  const { id: serverId, activeDeploymentId } = useServer();
  const query = useApi('GET /servers/{serverId}/offer', { serverId });
  const { refetch } = query;
  const seen = useRef(activeDeploymentId);
  useEffect(() => {
    if (seen.current !== activeDeploymentId) void refetch();
    seen.current = activeDeploymentId;
  }, [activeDeploymentId, refetch]);
  return query;
}

/** Where a tool says nothing of itself, MCP takes it to be destructive. */
export function Effect({ tool }: { tool: Tool }): ReactNode {
  const { readOnlyHint, destructiveHint = true } = tool.listing.annotations ?? {};
  if (readOnlyHint) return <Badge>Read-only</Badge>;
  return destructiveHint ? <Badge tone="danger">Destructive</Badge> : <Badge tone="warning">Writes</Badge>;
}
