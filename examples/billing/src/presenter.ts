import { createPresenter, ui } from '@mcpfusion/core';
import { InvoiceModel, type Invoice } from './model.ts';

function table(invoices: Invoice[]): ReturnType<typeof ui.table> {
  return ui.table(
    ['Invoice', 'Customer', 'Total', 'Status'],
    invoices.map(({ id, customer, totalCents, status }) => [id, customer, `$${(totalCents / 100).toFixed(2)}`, status]),
  );
}

export const InvoicePresenter = createPresenter('Invoice')
  .schema(InvoiceModel)
  .limit(50)
  .ui((invoice) => [table([invoice])])
  .collectionUiBlocks((invoices) => [table(invoices)])
  .suggest(({ status }) => [status === 'open' && { tool: 'billing.void_invoice', reason: 'Cancel this invoice' }])
  .collectionSuggest(() => [{ tool: 'billing.get_invoice', reason: 'Look at one invoice' }]);
