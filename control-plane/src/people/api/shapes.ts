import type { Person } from '@fusegate/prisma';
import * as z from 'zod';
import { timeSchema } from '../../api/shapes.ts';

export const linkSchema = z.object({ url: z.string().describe('Shown only this once') });

export const personSchema = z.object({
  id: z.uuid(),
  email: z.string(),
  name: z.string(),
  operator: z.boolean(),
  disabled: z.boolean(),
  hasPassword: z.boolean(),
  hasTotp: z.boolean(),
  createdAt: timeSchema,
});

export function describePerson(person: Person): z.output<typeof personSchema> {
  const { id, email, name, operator, disabled, createdAt } = person;
  return {
    id,
    email,
    name,
    operator,
    disabled,
    createdAt,
    hasPassword: person.login !== null,
    hasTotp: person.totpStep !== null,
  };
}
