import type { ReactNode } from 'react';
import { RangeSwitcher, Usage } from '../../parts/usage.tsx';
import { useServer } from '../../shell/scope.ts';

export function ServerUsage(): ReactNode {
  return (
    <>
      <div className="filters">
        <RangeSwitcher />
      </div>
      <Usage serverId={useServer().id} />
    </>
  );
}
