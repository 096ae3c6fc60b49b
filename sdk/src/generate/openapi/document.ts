// A parsed OpenAPI document, read lazily. Aliases and references are never expanded, nothing outside the file is ever
// opened, and all reading draws on one budget, so a document built to multiply is refused instead of followed.
import { CORE_SCHEMA, load, mergeTag, YAMLException } from 'js-yaml';
import pointer from 'jsonpointer';
import { Fault } from '../../contracts/fault.ts';
import { isRecord } from '../../values.ts';
import { clip } from '../source.ts';

const BASE_STEPS = 2_000_000;
const CHARACTERS_PER_STEP = 16;
const MAX_NAME_LENGTH = 500;
const MAX_REFERENCE_HOPS = 32;

export type Node = Record<string, unknown>;

/** Why one operation cannot be generated. The others still are. */
export class Unsupported extends Error {}

function parse(text: string): unknown {
  try {
    return load(text, { schema: CORE_SCHEMA.withTags(mergeTag), maxDepth: 200 });
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    throw new Fault('bad_request', `The document is not valid JSON or YAML: ${error.message.slice(0, 1000)}`);
  }
}

export class Document {
  readonly root: Node;
  readonly isSwagger: boolean;
  private stepsLeft: number;

  constructor(text: string) {
    const root = parse(text);
    // Unquoted in YAML, a version such as 2.0 is a number.
    const stated = isRecord(root) ? (root.openapi ?? root.swagger) : undefined;
    const version = typeof stated === 'number' ? stated.toFixed(1) : clip(stated, 20);
    if (!isRecord(root) || !version) {
      throw new Fault('bad_request', 'This is not an OpenAPI document: it has no "openapi" or "swagger" version.');
    }
    if (!/^(?:2\.0|3\.[01])(?:$|\.)/.test(version)) {
      throw new Fault('bad_request', `OpenAPI ${version} is not supported. Use Swagger 2.0, or OpenAPI 3.0 or 3.1.`);
    }
    this.root = root;
    this.isSwagger = version.startsWith('2');
    this.stepsLeft = BASE_STEPS + text.length;
  }

  spend(steps: number): void {
    this.stepsLeft -= steps;
    if (this.stepsLeft >= 0) return;
    throw new Fault(
      'too_large',
      "The document's aliases or references expand too far. Simplify it, or choose fewer operations with --tag.",
    );
  }

  /** The items of what should be an array. */
  list(value: unknown): unknown[] {
    const items = Array.isArray(value) ? value : [];
    this.spend(items.length);
    return items;
  }

  /** The entries of what should be an object. */
  entries(value: unknown): [string, unknown][] {
    const entries = isRecord(value) ? Object.entries(value) : [];
    for (const [key] of entries) this.spend(1 + key.length / CHARACTERS_PER_STEP);
    return entries;
  }

  /** Text that must be kept exactly, such as a name. YAML reads some of those as numbers. */
  name(value: unknown): string | undefined {
    if (typeof value === 'number') return String(value);
    if (typeof value !== 'string' || value === '') return undefined;
    if (value.length > MAX_NAME_LENGTH) throw new Unsupported(`a name is over ${MAX_NAME_LENGTH} characters long`);
    this.spend(value.length / CHARACTERS_PER_STEP);
    return value;
  }

  prose(value: unknown, max: number): string | undefined {
    if (typeof value === 'string') this.spend(Math.min(value.length, max) / CHARACTERS_PER_STEP);
    return clip(value, max);
  }

  /** What one `$ref` points at. */
  follow(reference: unknown): Node {
    const address = this.name(reference) ?? '';
    this.spend(1);
    if (!address.startsWith('#')) {
      throw new Unsupported(`it refers to ${address}, outside this file, which is never opened. Bundle the document`);
    }
    let target: unknown;
    try {
      target = pointer.get(this.root, decodeURIComponent(address.slice(1)));
    } catch {
      // A malformed pointer leads nowhere, like a dangling one.
    }
    if (target === true) return {};
    if (!isRecord(target)) throw new Unsupported(`it refers to ${address}, which does not exist`);
    return target;
  }

  /** The object that a value is or refers to, and an empty one for anything else. */
  resolve(value: unknown): Node {
    let node = isRecord(value) ? value : {};
    for (let hops = 0; node.$ref !== undefined; hops++) {
      if (hops === MAX_REFERENCE_HOPS) throw new Unsupported('its references lead in a circle');
      node = this.follow(node.$ref);
    }
    return node;
  }
}
