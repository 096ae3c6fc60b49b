/** The work that every contender does once it has validated its input. */
export function findOrders(customer: string, limit: number): object[] {
  return Array.from({ length: limit }, (_, index) => ({
    id: `ORD-${1000 + index}`,
    customer,
    totalCents: 1250 * (index + 1),
    status: index % 2 ? 'open' : 'paid',
  }));
}
