// What the tools of `features` do, the same for every contender.
import { findOrders } from '../orders.ts';

const WORDS = {
  ascii: 'the invoice was sent to "Acme" on 12 May, and its 3 items ship from the north depot at 09:40.\n',
  mixed: 'the invoice für Müller was sent to "Acme" — 請求書を送付しました, счёт оплачен ✅ from the north depot.\n',
  personal:
    'the invoice was sent to "Acme" on 12 May, and its 3 items ship from the north depot at 09:40. Ask ' +
    'accounts@example.com about order 20481 or the terms of delivery, which are in the annex that follows.\n',
};
export type Prose = keyof typeof WORDS;
const texts = new Map<string, string>();

/** Words in a seeded order. It stands for a stored document, so it is made once. */
export function readText(prose: Prose, chars: number): string {
  const known = texts.get(prose + chars);
  if (known) return known;
  const words = WORDS[prose].split(' ');
  const chosen: string[] = [];
  for (let [length, seed] = [0, chars]; length < chars;) {
    seed = (seed * 48_271) % 2_147_483_647;
    const word = words[seed % words.length] ?? '';
    chosen.push(word);
    length += word.length + 1;
  }
  const text = chosen.join(' ');
  texts.set(prose + chars, text);
  return text;
}

/** As a database gives them, with columns that no agent may see. */
export function loadOrders(customer: string, limit: number): object[] {
  return findOrders(customer, limit).map((order, index) => Object.assign(order, { costCents: index, tenant: 'one' }));
}

export async function fetchOrders(url: string): Promise<object> {
  const response = await fetch(url, { headers: { accept: 'application/json' } });
  // The benchmark's own backend answers with a list.
  return (await response.json()) as object;
}

export function describeTool(index: number): { name: string; description: string } {
  return {
    name: `report_${index}`,
    description: `Reads report ${index} of a customer. Use it when the user asks how an account did over some period.`,
  };
}
