import type { ReactNode } from 'react';
import { RangeSwitcher, Usage } from '../../parts/usage.tsx';
import { Page } from '../../ui/layout.tsx';

export function TenantUsage(): ReactNode {
  return (
    <Page
      title="Usage"
      description="An error is a call that ran and failed. A refusal never ran."
      actions={<RangeSwitcher />}
    >
      <Usage />
    </Page>
  );
}
