import * as z from 'zod';
import { findOrders } from '../orders.ts';

export const ordersInput = z.strictObject({ customer: z.string(), limit: z.number() });

export function answerOrders({ customer, limit }: z.infer<typeof ordersInput>): {
  content: { type: 'text'; text: string }[];
} {
  return { content: [{ type: 'text', text: JSON.stringify(findOrders(customer, limit), null, 2) }] };
}
