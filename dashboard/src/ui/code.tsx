import { Check, Copy } from 'lucide-react';
import { useRef, useState, type ReactNode } from 'react';

interface CodeProps {
  /** What the text is, for the names of the box and its button. */
  label: string;
  /** Keeps a long text to a part of the screen. */
  scrolls?: boolean;
  children: string;
}

/** Text to read or copy. */
export function Code({ label, scrolls, children }: CodeProps): ReactNode {
  const shown = useRef<HTMLPreElement>(null);
  const [copied, setCopied] = useState(false);
  async function copy(): Promise<void> {
    try {
      await navigator.clipboard.writeText(children);
      setCopied(true);
    } catch {
      // Plain HTTP has no clipboard. Selected, the text is one key away.
      if (shown.current) getSelection()?.selectAllChildren(shown.current);
    }
  }
  return (
    <figure className="code" aria-label={label}>
      <pre ref={shown} tabIndex={scrolls ? 0 : undefined}>
        {children}
      </pre>
      <button
        type="button"
        className="button icon"
        aria-label={copied ? 'Copied' : `Copy ${label}`}
        onClick={() => void copy()}
        onBlur={() => setCopied(false)}
      >
        {copied ? <Check /> : <Copy />}
      </button>
    </figure>
  );
}

export function Json({ label, value }: { label: string; value: unknown }): ReactNode {
  return (
    <Code label={label} scrolls>
      {JSON.stringify(value, null, 2)}
    </Code>
  );
}
