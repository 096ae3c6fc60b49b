import { defineModel } from '@mcpfusion/core';

export const STATUSES = ['open', 'paid', 'voided'] as const;

export interface Invoice {
  id: string;
  customer: string;
  totalCents: number;
  status: (typeof STATUSES)[number];
  dueOn: string;
}

export const InvoiceModel = defineModel<Invoice>('Invoice', (m) => {
  m.casts({
    id: m.string(),
    customer: m.string(),
    totalCents: m.number('US cents; divide by 100 before showing it'),
    status: m.enum('only an open invoice can be voided', STATUSES),
    dueOn: m.date(),
  });
  m.hidden(['riskScore']);
});
