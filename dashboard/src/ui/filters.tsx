// Filters live in the URL's query, so that a link shows what its sender saw.
import { useEffect, useState, type ReactNode } from 'react';
import { useSearchParams } from 'wouter';
import { Options, type Option } from './fields.tsx';

const TYPING_PAUSE_MS = 200;

export function useFilter(name: string): [string, (value: string) => void] {
  const [params, setParams] = useSearchParams();
  function set(value: string): void {
    const next = new URLSearchParams(location.search);
    if (value) next.set(name, value);
    else next.delete(name);
    setParams(next, { replace: true });
  }
  return [params.get(name) ?? '', set];
}

/** The first choice stands for any value that is not among them. */
export function useChoice<Choice extends string>(
  name: string,
  choices: readonly [Choice, ...Choice[]],
): [Choice, (choice: Choice) => void] {
  const [value, set] = useFilter(name);
  return [choices.find((choice) => choice === value) ?? choices[0], set];
}

export function TextFilter({ name, label }: { name: string; label: string }): ReactNode {
  const [value, setValue] = useFilter(name);
  const [draft, setDraft] = useState<string>();
  useEffect(() => {
    if (draft === undefined) return undefined;
    const timer = setTimeout(() => {
      setValue(draft);
      setDraft(undefined);
    }, TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  });
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={draft ?? value}
      onChange={(event) => setDraft(event.target.value)}
    />
  );
}

export function SelectFilter(props: { name: string; label: string; options: readonly Option[] }): ReactNode {
  const [value, setValue] = useFilter(props.name);
  return (
    <select aria-label={props.label} value={value} onChange={(event) => setValue(event.target.value)}>
      <Options options={props.options} />
    </select>
  );
}

/** The field is in the reader's time zone, and the URL in UTC. */
export function TimeFilter({ name, label }: { name: string; label: string }): ReactNode {
  const [value, setValue] = useFilter(name);
  const time = new Date(value);
  const local = new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 16) ?? '';
  // A year that is half typed is no date yet, and must stay in the field.
  const [draft, setDraft] = useState<string>();
  return (
    <label className="time-filter">
      {label}
      <input
        type="datetime-local"
        min="1971-01-01T00:00"
        max="9999-01-01T00:00"
        value={draft ?? local}
        onBlur={() => setDraft(undefined)}
        onChange={({ target }) => {
          setDraft(target.value);
          if (target.validity.valid) setValue(target.value && new Date(target.value).toISOString());
        }}
      />
    </label>
  );
}
