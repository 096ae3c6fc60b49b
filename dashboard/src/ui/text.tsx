import type { ReactNode } from 'react';
import { formatMoment, formatRelative } from './format.ts';

export type Tone = 'neutral' | 'good' | 'warning' | 'danger' | 'accent';

export function Badge({ tone = 'neutral', children }: { tone?: Tone; children: ReactNode }): ReactNode {
  return <span className={`badge ${tone}`}>{children}</span>;
}

export function Status({ tone, children }: { tone: Tone; children: ReactNode }): ReactNode {
  return <span className={`status ${tone}`}>{children}</span>;
}

export function Quiet({ children }: { children: ReactNode }): ReactNode {
  return <span className="quiet">{children}</span>;
}

/** A name with a quieter line beneath it. */
export function Named({ name, children }: { name: ReactNode; children?: ReactNode }): ReactNode {
  return (
    <div className="named">
      <strong>{name}</strong>
      {children && <small>{children}</small>}
    </div>
  );
}

export function Time({ value, exact }: { value: string | null | undefined; exact?: boolean }): ReactNode {
  if (!value) return <Quiet>Never</Quiet>;
  return (
    <time dateTime={value} title={new Date(value).toString()}>
      {exact ? formatMoment(value) : formatRelative(value)}
    </time>
  );
}

export function Chips({ values, none }: { values: string[] | null | undefined; none: string }): ReactNode {
  if (!values?.length) return <Quiet>{none}</Quiet>;
  return (
    <span className="row">
      {values.map((value, index) => (
        <code key={index} className="chip">
          {value}
        </code>
      ))}
    </span>
  );
}

/** Labelled values. One that is absent is left out. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }): ReactNode {
  const known = Object.entries(facts).filter(([, value]) => Boolean(value) || value === 0);
  return (
    <dl className="facts">
      {known.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Figures({ figures }: { figures: Record<string, ReactNode> }): ReactNode {
  return (
    <dl className="figures">
      {Object.entries(figures).map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
