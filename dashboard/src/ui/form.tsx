import type { ReactNode, SyntheticEvent } from 'react';
import { useChange } from '../api/queries.ts';
import { Notice } from './layout.tsx';
import { toast } from './toast.tsx';
import { Values } from './values.ts';

export interface FormProps<Result> {
  /** The button's words. */
  submit: string;
  onSubmit: (values: Values) => Promise<Result>;
  onDone?: (result: Result) => void;
  danger?: boolean;
  /** For a role that may only look. */
  readOnly?: boolean;
  /** What the fields start from. When it changes, they start again. */
  saved?: unknown;
  /** Beside the button. */
  secondary?: ReactNode;
  children?: ReactNode;
}

/** A refusal is shown in the API's own words, and what was typed stays. */
export function Form<Result>(props: FormProps<Result>): ReactNode {
  const { submit, onSubmit, onDone = () => toast('Saved'), danger, readOnly, saved, secondary, children } = props;
  const { mutateAsync, error, isPending } = useChange(onSubmit);
  function send(event: SyntheticEvent<HTMLFormElement>): void {
    event.preventDefault();
    // A rejection comes back as `error`.
    if (!isPending) mutateAsync(new Values(new FormData(event.currentTarget))).then(onDone, () => {});
  }
  return (
    <form className="stack" onSubmit={send}>
      {children && (
        <fieldset key={JSON.stringify(saved)} className="stack" disabled={readOnly}>
          {children}
        </fieldset>
      )}
      {error && <Notice tone="danger">{error.message}</Notice>}
      {!readOnly && (
        <div className="buttons">
          {secondary}
          <button type="submit" className={`button ${danger ? 'destructive' : 'primary'}`} aria-disabled={isPending}>
            {submit}
          </button>
        </div>
      )}
    </form>
  );
}
