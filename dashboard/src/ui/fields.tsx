import { useId, type ComponentProps, type ReactNode } from 'react';
import { formatCode } from './format.ts';

interface Labelled {
  label: string;
  hint?: ReactNode;
  /** A field is required unless it says this. */
  optional?: boolean;
}

interface Wiring {
  id: string;
  required: boolean;
  'aria-describedby': string | undefined;
}

function Field({ label, hint, optional, children }: Labelled & { children: (wiring: Wiring) => ReactNode }): ReactNode {
  const id = useId();
  return (
    <div className="field">
      <div className="row spread">
        <label htmlFor={id}>{label}</label>
        {optional && <small>Optional</small>}
      </div>
      {children({ id, required: !optional, 'aria-describedby': hint ? `${id}-hint` : undefined })}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

export function Input({ label, hint, optional, ...input }: Labelled & ComponentProps<'input'>): ReactNode {
  return (
    <Field {...{ label, hint, optional }}>
      {(wiring) => <input autoComplete="off" spellCheck={false} {...wiring} {...input} />}
    </Field>
  );
}

export function TextArea({ label, hint, optional, ...area }: Labelled & ComponentProps<'textarea'>): ReactNode {
  return (
    <Field {...{ label, hint, optional }}>
      {(wiring) => <textarea rows={3} autoComplete="off" spellCheck={false} {...wiring} {...area} />}
    </Field>
  );
}

/** A code that names itself, or a value and its label. */
export type Option = string | readonly [value: string, label: string];

export function Options({ options }: { options: readonly Option[] }): ReactNode {
  return options.map((option) => {
    const [value, label] = typeof option === 'string' ? [option, formatCode(option)] : option;
    return (
      <option key={value} value={value}>
        {label}
      </option>
    );
  });
}

type SelectProps = Labelled & { options: readonly Option[] } & ComponentProps<'select'>;

export function Select({ label, hint, optional, options, ...select }: SelectProps): ReactNode {
  return (
    <Field {...{ label, hint, optional }}>
      {(wiring) => (
        <select {...wiring} {...select}>
          <Options options={options} />
        </select>
      )}
    </Field>
  );
}

export function Checkbox({ label, hint, ...input }: Labelled & ComponentProps<'input'>): ReactNode {
  const id = useId();
  return (
    <div className="checkbox">
      <input type="checkbox" id={id} aria-describedby={hint ? `${id}-hint` : undefined} {...input} />
      <label htmlFor={id}>{label}</label>
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}
