import type { ReactNode } from 'react';
import { Checkbox, Input } from '../ui/fields.tsx';
import { Badge, Chips } from '../ui/text.tsx';
import type { Values } from '../ui/values.ts';

interface Grant {
  tools: string[] | null;
  readOnly: boolean;
}

export function GrantFields({ tools, readOnly }: Partial<Grant>): ReactNode {
  return (
    <>
      <Input
        name="tools"
        label="Tools"
        defaultValue={tools?.join(', ') ?? '*'}
        hint="Names or patterns, such as billing.*, set apart by commas. A lone * is every tool."
      />
      <Checkbox name="readOnly" label="Only those that are read-only" defaultChecked={readOnly} />
    </>
  );
}

export function readGrant(values: Values): { tools: string[]; readOnly: boolean } {
  return { tools: values.list('tools') ?? [], readOnly: values.checked('readOnly') };
}

export function GrantCell({ tools, readOnly }: Grant): ReactNode {
  return (
    <span className="row">
      {!tools || tools.includes('*') ? 'Every tool' : <Chips values={tools} none="No tool" />}
      {readOnly && <Badge>Read-only</Badge>}
    </span>
  );
}
