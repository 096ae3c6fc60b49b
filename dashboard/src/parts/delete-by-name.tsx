import type { ReactNode } from 'react';
import { FormDialog, Opener } from '../ui/dialog.tsx';
import { Input } from '../ui/fields.tsx';

interface Props {
  name: string;
  description: string;
  action: () => Promise<unknown>;
}

/** For what is too much to lose to a slip of the hand. */
export function DeleteByName({ name, description, action }: Props): ReactNode {
  const dialog = (
    <FormDialog
      title={`Delete ${name}?`}
      description={`${description} This cannot be undone.`}
      submit="Delete"
      danger
      done={`${name} deleted`}
      onSubmit={async (values) => {
        if (values.text('name') !== name.trim()) throw new Error('That is not its name. Nothing was deleted.');
        await action();
      }}
    >
      <Input name="name" label="Type its name to confirm" />
    </FormDialog>
  );
  return (
    <Opener look="danger" dialog={dialog}>
      Delete
    </Opener>
  );
}
