import { initMCPFusion } from '@mcpfusion/core';
import { invoices } from './invoices.ts';
import { STATUSES, type Invoice } from './model.ts';
import { InvoicePresenter } from './presenter.ts';

export const f = initMCPFusion();

function findInvoice(id: string): Invoice {
  const invoice = invoices.find((candidate) => candidate.id === id);
  if (invoice) return invoice;
  throw f
    .error('InvoiceNotFound', `There is no invoice "${id}".`)
    .suggest('List the invoices to find the right id.')
    .actions('billing.list_invoices');
}

export const listInvoices = f
  .query('billing.list_invoices')
  .describe('List invoices')
  .withOptionalEnum('status', STATUSES, 'Only invoices with this status')
  .returns(InvoicePresenter)
  .handle(({ status }) => invoices.filter((invoice) => !status || invoice.status === status));

export const getInvoice = f
  .query('billing.get_invoice')
  .describe('Get one invoice')
  .withString('id', 'The id of the invoice, such as INV-1')
  .returns(InvoicePresenter)
  .handle(({ id }) => findInvoice(id));

export const voidInvoice = f
  .mutation('billing.void_invoice')
  .describe('Void an open invoice')
  .instructions('This cannot be undone, so confirm with the user first.')
  .withString('id', 'The id of the invoice, such as INV-2')
  .returns(InvoicePresenter)
  .handle(({ id }) => {
    const invoice = findInvoice(id);
    if (invoice.status === 'paid') {
      throw f.error('AlreadyPaid', `Invoice "${id}" is paid.`).suggest('Tell the user that it needs a refund instead.');
    }
    invoice.status = 'voided';
    return invoice;
  });
