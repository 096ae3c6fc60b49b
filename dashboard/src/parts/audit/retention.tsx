import type { ReactNode } from 'react';
import { call } from '../../api/client.ts';
import { useApi } from '../../api/queries.ts';
import { Input } from '../../ui/fields.tsx';
import { Form } from '../../ui/form.tsx';
import { formatCount } from '../../ui/format.ts';
import { Card } from '../../ui/layout.tsx';
import { Loaded } from '../../ui/states.tsx';
import type { Door } from './door.ts';

interface Props {
  title: string;
  door: Door;
  readOnly?: boolean;
}

export function Retention({ title, door: { base, ids }, readOnly }: Props): ReactNode {
  return (
    <Card title={title} description="Older events are removed for good. What remains still verifies.">
      <Loaded query={useApi(`GET ${base}`, ids)}>
        {({ retentionDays, size, pruned }) => (
          <Form
            saved={retentionDays}
            submit="Save"
            readOnly={readOnly}
            onSubmit={(values) =>
              call(`PATCH ${base}`, { ...ids, body: { retentionDays: Number(values.text('days')) } })
            }
          >
            <Input
              name="days"
              label="Keep events for, in days"
              type="number"
              defaultValue={retentionDays}
              hint={`The log now holds ${formatCount(size - pruned, 'event')}.`}
            />
          </Form>
        )}
      </Loaded>
    </Card>
  );
}
