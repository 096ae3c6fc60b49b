import { useEffect, useState, type ReactNode } from 'react';

const SHOWN_MS = 4000;

let show: ((message: { text: string }) => void) | undefined;

/** Says that something worked. A screen reader reads it out. */
export function toast(text: string): void {
  show?.({ text });
}

export function Toasts(): ReactNode {
  const [message, setMessage] = useState<{ text: string }>();
  useEffect(() => {
    show = setMessage;
    const timer = setTimeout(setMessage, SHOWN_MS, undefined);
    return () => clearTimeout(timer);
  }, [message]);
  return <output className="toasts">{message && <span>{message.text}</span>}</output>;
}
