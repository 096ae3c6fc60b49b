// Reads a Prisma schema with Prisma's own parser, which runs as WebAssembly and opens no file or connection.
import prisma from '@prisma/prisma-schema-wasm';
import * as z from 'zod';
import { Fault } from '../../contracts/fault.ts';

const fieldSchema = z.object({
  name: z.string(),
  dbName: z.string().nullish(),
  kind: z.string(),
  type: z.string(),
  nativeType: z.tuple([z.string(), z.array(z.string())]).nullish(),
  isList: z.boolean(),
  isRequired: z.boolean(),
  isId: z.boolean(),
  isUnique: z.boolean(),
  isUpdatedAt: z.boolean(),
  hasDefaultValue: z.boolean(),
  /** Only where the default is a function. A constant one is the database's to apply. */
  default: z
    .object({ name: z.string(), args: z.array(z.unknown()) })
    .optional()
    .catch(undefined),
  relationName: z.string().optional(),
  relationFromFields: z.array(z.string()).default([]),
  relationToFields: z.array(z.string()).default([]),
  documentation: z.string().optional(),
});

const modelSchema = z.object({
  name: z.string(),
  dbName: z.string().nullish(),
  schema: z.string().nullish(),
  fields: z.array(fieldSchema),
  primaryKey: z.object({ fields: z.array(z.string()) }).nullish(),
  uniqueFields: z.array(z.array(z.string())),
  documentation: z.string().optional(),
});

const enumSchema = z.object({
  name: z.string(),
  values: z.array(z.object({ name: z.string(), dbName: z.string().nullish() })),
});

const datamodelSchema = z.object({ models: z.array(modelSchema), enums: z.array(enumSchema) });
const configSchema = z.object({ config: z.object({ datasources: z.array(z.object({ activeProvider: z.string() })) }) });

export type PrismaField = z.infer<typeof fieldSchema>;
export type PrismaEnum = z.infer<typeof enumSchema>;
export type PrismaModel = z.infer<typeof modelSchema> & { isView: boolean };

/** Before Prisma 7 these stood in the datasource, where its parser now refuses them. Blank lines keep errors' numbers right. */
const CONNECTION_LINES = /^[ \t]*(?:url|directUrl|shadowDatabaseUrl)[ \t]*=.*/gm;
/** The parser reports a view as a model. */
const VIEW_LINES = /^[ \t]*view[ \t]+(\S+?)[ \t]*\{/gm;

const DEFAULT_DATASOURCE = 'datasource db {\n  provider = "postgresql"\n}\n';

function ask(question: (request: string) => string, prismaSchema: [string, string][]): unknown {
  try {
    return JSON.parse(question(JSON.stringify({ prismaSchema, noColor: true })));
  } catch (error) {
    const refusal = error instanceof Error && error.message.startsWith('{') ? JSON.parse(error.message).message : error;
    throw new Fault('bad_request', `The Prisma schema is not valid.\n${String(refusal).slice(0, 3000)}`);
  }
}

/** `files` are the names and texts of the schema's files. */
export function readDatamodel(files: [string, string][]): { models: PrismaModel[]; enums: PrismaEnum[] } {
  const sources = files.map(([name, text]): [string, string] => [name, `${text.replace(CONNECTION_LINES, '')}\n`]);
  const [datasource] = configSchema.parse(ask(prisma.get_config, sources)).config.datasources;
  if (datasource && datasource.activeProvider !== 'postgresql') {
    throw new Fault('bad_request', `The schema is for ${datasource.activeProvider}. Only postgresql is supported.`);
  }
  if (!datasource) sources.push(['datasource.prisma', DEFAULT_DATASOURCE]);
  const { models, enums } = datamodelSchema.parse(ask(prisma.get_datamodel, sources));
  const views = new Set(files.flatMap(([, text]) => Array.from(text.matchAll(VIEW_LINES), ([, name]) => name)));
  return { models: models.map((model) => ({ ...model, isView: views.has(model.name) })), enums };
}
