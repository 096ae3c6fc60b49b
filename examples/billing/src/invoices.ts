import type { Invoice } from './model.ts';

/** Stands in for a database, and is reset whenever the connector restarts. The Model hides `riskScore`. */
export const invoices: (Invoice & { riskScore: number })[] = [
  { id: 'INV-1', customer: 'Acme', totalCents: 125_000, status: 'paid', dueOn: '2027-01-15', riskScore: 4 },
  { id: 'INV-2', customer: 'Globex', totalCents: 48_050, status: 'open', dueOn: '2027-02-01', riskScore: 37 },
  { id: 'INV-3', customer: 'Initech', totalCents: 9900, status: 'open', dueOn: '2027-02-12', riskScore: 81 },
];
