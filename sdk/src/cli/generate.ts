import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import * as z from 'zod';
import { Fault } from '../contracts/fault.ts';
import { planContract, readContract } from '../generate/contract.ts';
import { settingsSchema, type Plan, type Settings } from '../generate/plan.ts';
import { GENERATED, pathFrom, refresh, stamp } from '../generate/refresh.ts';
import { renderPlan } from '../generate/render.ts';
import { readText, replaceFile, toJsonText } from './files.ts';
import type { Shell } from './shell.ts';
import { readTemplate, TEMPLATES } from './templates.ts';

const SETTINGS_FILE = 'mcpfusion.generate.json';
const SAMPLES = { openapi: 'openapi.yaml', prisma: 'schema.prisma' };
const MAX_PRINTED_SKIPS = 30;
const MANY_TOOLS = 200;

export interface GenerateOptions {
  from?: string;
  tag?: string[];
  tenantField?: string | false;
  shared?: string[];
  force?: boolean;
}

interface Generated {
  plan: Plan;
  /** By path from the project. */
  files: Map<string, string>;
  settingsText: string;
}

async function build(contract: string, saved: Settings, options: GenerateOptions): Promise<Generated> {
  const { tag: tags = saved.tags, shared = saved.shared, tenantField = saved.tenantField } = options;
  const settings = { ...saved, tags, shared, tenantField };
  const plan = await planContract(readContract(contract, settings.vector), settings);
  const files = new Map([...renderPlan(plan)].map(([path, text]) => [`${GENERATED}/${path}`, stamp(text)]));
  // Once saved, a tenant field that vanishes from the contract is an error, and not the quiet end of isolation.
  const kept = { ...settings, tenantField: tenantField ?? plan.tenantField };
  return { plan, files, settingsText: toJsonText(kept) };
}

function report(shell: Shell, { tools, credentials, tenantField, notes, skipped }: Plan): void {
  shell.print(`Generated ${tools.length} tools. Credentials: ${Object.keys(credentials).join(', ')}.`);
  if (tenantField) shell.print(`${tenantField} comes from the caller, as src/context.ts decides.`);
  for (const note of notes) shell.print(note);
  if (tools.length > MANY_TOOLS) shell.warn('So many tools may not fit a bundle, or an agent. Choose some with --tag.');
  if (skipped.length === 0) return;
  const lines = skipped.slice(0, MAX_PRINTED_SKIPS).map(({ what, reason }) => `\n  ${what}: ${reason}`);
  shell.print(`Not generated (${skipped.length}, all listed in ${GENERATED}/skipped.txt):${lines.join('')}`);
}

/** The files of a new project that are its own, by path. Without `from`, it starts from a sample contract. */
export async function scaffold(
  shell: Shell,
  { name, vector }: { name: string; vector: Settings['vector'] },
  options: GenerateOptions,
): Promise<Map<string, string>> {
  const sample = SAMPLES[vector];
  const contract = options.from ? resolve(shell.cwd, options.from) : join(TEMPLATES, vector, sample);
  const from = options.from ? pathFrom(join(shell.cwd, name), contract) : sample;
  const { plan, files, settingsText } = await build(contract, settingsSchema.parse({ vector, from }), options);

  for (const folder of ['generated', vector]) {
    for (const [path, text] of readTemplate(folder, name)) files.set(path, text);
  }
  if (options.from) files.delete(sample);
  else shell.print(`No --from was given, so this starts from the sample ${name}/${sample}.`);
  report(shell, plan);
  return files.set(SETTINGS_FILE, settingsText);
}

function readSettings(path: string): Settings {
  if (!existsSync(path)) {
    throw new Fault(
      'not_found',
      `There is no ${path}. Run this in a project made with "create --vector openapi" or "prisma".`,
    );
  }
  const text = readText(path);
  try {
    return settingsSchema.parse(JSON.parse(text));
  } catch (error) {
    throw new Fault(
      'bad_request',
      `${path} is not valid.\n${error instanceof z.ZodError ? z.prettifyError(error) : String(error)}`,
    );
  }
}

/** Refreshes `src/generated/` from the contract. The options that are given replace the saved ones. */
export async function generate(shell: Shell, options: GenerateOptions): Promise<void> {
  const settingsPath = join(shell.cwd, SETTINGS_FILE);
  const saved = readSettings(settingsPath);
  const contract = resolve(shell.cwd, options.from ?? saved.from);
  const from = options.from ? pathFrom(shell.cwd, contract) : saved.from;
  const { plan, files, settingsText } = await build(contract, { ...saved, from }, options);
  const changes = refresh(shell.cwd, files, options.force ?? false);
  replaceFile(settingsPath, settingsText);
  report(shell, plan);
  shell.print(
    changes.length > 0
      ? `${changes.join('\n')}\nRun "mcpfusion lock --check" to see what changed for agents.`
      : 'Nothing changed.',
  );
}
