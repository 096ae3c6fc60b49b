# A sample. Put your API's document here and run "mcpfusion generate".
openapi: 3.1.0
info: { title: Invoices, version: 1.0.0 }
security: [{ apiToken: [] }]
paths:
  /invoices:
    get:
      operationId: list_invoices
      tags: [billing]
      summary: List the invoices
      parameters:
        - { name: status, in: query, schema: { type: string, enum: [open, paid, voided] } }
      responses:
        '200':
          description: The invoices
          content:
            application/json:
              schema: { type: array, items: { $ref: '#/components/schemas/Invoice' } }
  /invoices/{id}/void:
    post:
      operationId: void_invoice
      tags: [billing]
      summary: Void an open invoice
      parameters:
        - { name: id, in: path, required: true, schema: { type: string } }
      responses:
        '200':
          description: The voided invoice
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Invoice' }
components:
  securitySchemes:
    apiToken: { type: http, scheme: bearer }
  schemas:
    Invoice:
      type: object
      properties:
        id: { type: string }
        total: { type: integer, description: In cents }
        status: { type: string, description: 'open, paid or voided' }
        webhookSecret: { type: string }
