// Ranks a catalogue's tools for a query. One index serves every principal, yet what a search gives, and in what order,
// depends only on the tools that it was told it may find, unless the index is full. All work is done in short steps,
// for the caller to pace.
import { isRecord, type ManifestTool } from '@fusegate/sdk/contracts';
import MiniSearch from 'minisearch';
import type { Offer } from '../catalog.ts';
import { synonymsOf } from './synonyms.ts';
import { beginningOf, toWords } from './words.ts';

export type Steps<Result> = Generator<void, Result>;

/** How much of a tool is read. */
const MAX_CHARS = { title: 100, description: 1000, parameters: 400 };
const MAX_TOOL_WORDS = 200;
/** Several times what 5,000 real tools have. Past it, further tools are known by the start of their names alone. */
export const MAX_TERMS = 60_000;
const MAX_NAME_WORDS = 4;
const MAX_QUERY_WORDS = 32;
/** What a match is worth, where the word itself is worth 1. */
const WEIGHTS = { synonym: 0.75, beginning: 0.4 };
/** A question is more often answered by a tool that reads. */
const QUESTION = /^(who|what|which|when|where|why|how|am|is|are|was|were|do|does|did|has|have)\b/i;
const ANSWER_WEIGHT = 1.5;
/** BM25's own rule for length compares with the average of all tools, the hidden ones too. */
const BM25 = { k: 1.2, b: 0, d: 0 };
const LENGTH_EXPONENT = 0.2;

/** What MiniSearch takes for each different term, and for each use of one. */
const BYTES = { term: 800, use: 60 };

function describeParameters({ properties }: Record<string, unknown>): string {
  const entries = isRecord(properties) ? Object.entries(properties) : [];
  const descriptions = entries.map(([, schema]) => isRecord(schema) && schema.description);
  return [...entries.map(([name]) => name), ...descriptions.filter((text) => typeof text === 'string')].join(' ');
}

function wordsOf({ name, json }: Offer): string[] {
  const listing: ManifestTool['listing'] = JSON.parse(json);
  const { annotations, title = annotations?.title, description, inputSchema } = listing;
  return [
    name,
    title?.slice(0, MAX_CHARS.title),
    description?.slice(0, MAX_CHARS.description),
    describeParameters(inputSchema).slice(0, MAX_CHARS.parameters),
  ].flatMap((text) => toWords(text ?? ''));
}

export class ToolIndex {
  readonly #tools: Offer[];
  readonly #lengths = new Map<Offer, number>();
  /** MiniSearch counts its own by walking them all. */
  readonly #terms = new Set<string>();
  #uses = 0;
  readonly #index = new MiniSearch<{ id: number; terms: string }>({
    fields: ['terms'],
    tokenize: (terms) => terms.split(' '),
    // MiniSearch's tree is slow where a node has thousands of children, as Chinese would give it.
    processTerm: (term) => Buffer.from(term).toString('base64'),
    searchOptions: { bm25: BM25 },
  });

  constructor(tools: Offer[]) {
    this.#tools = tools;
  }

  /** An estimate, of what is built so far. */
  get bytes(): number {
    return (1 + this.#terms.size) * BYTES.term + this.#uses * BYTES.use;
  }

  /** Searches that run at once share the work, and one that is given up leaves its part to the next. */
  *build(): Steps<void> {
    for (let tool; (tool = this.#tools[this.#lengths.size]); yield) {
      const isFull = this.#terms.size > MAX_TERMS;
      const words = isFull ? toWords(tool.name).slice(0, MAX_NAME_WORDS) : wordsOf(tool).slice(0, MAX_TOOL_WORDS);
      const terms = [...words, ...words.flatMap(beginningOf)];
      this.#index.add({ id: this.#lengths.size, terms: terms.join(' ') });
      for (const term of terms) this.#terms.add(term);
      this.#uses += terms.length;
      this.#lengths.set(tool, words.length);
    }
  }

  /** From 0 to 1 for each tool that has the term. Dividing by the best takes out its rarity among hidden tools. */
  #match(term: string, among: Set<Offer>): Map<Offer, number> {
    const matches = new Map<Offer, number>();
    let best;
    for (const { id, score } of this.#index.search(term)) {
      const tool = this.#tools[id];
      if (tool && among.has(tool)) matches.set(tool, Math.fround(score / (best ??= score)));
    }
    return matches;
  }

  /** A tool scores once for a word, by the best of its matches. No stand-in counts as rarer than the word. */
  *#scoreWord(word: string, among: Set<Offer>): Steps<Map<Offer, number>> {
    const exact = this.#match(word, among);
    const terms = [
      { term: word, weight: 1 },
      ...synonymsOf(word).map((term) => ({ term, weight: WEIGHTS.synonym })),
      ...beginningOf(word).map((term) => ({ term, weight: WEIGHTS.beginning })),
    ];
    const scores = new Map<Offer, number>();
    for (const { term, weight } of terms) {
      const matches = term === word ? exact : this.#match(term, among);
      const rarity = Math.log(1 + among.size / new Set(matches.keys()).union(exact).size);
      for (const [tool, match] of matches) scores.set(tool, Math.max(scores.get(tool) ?? 0, match * rarity * weight));
      yield;
    }
    return scores;
  }

  /** Best first. */
  *search(query: string, among: Set<Offer>): Steps<Offer[]> {
    yield* this.build();
    const sums = new Map<Offer, number>();
    for (const word of [...new Set(toWords(query))].slice(0, MAX_QUERY_WORDS)) {
      for (const [tool, score] of yield* this.#scoreWord(word, among)) sums.set(tool, (sums.get(tool) ?? 0) + score);
    }
    const readWeight = QUESTION.test(query) ? ANSWER_WEIGHT : 1;
    const ranked = Array.from(sums, ([tool, sum]) => ({
      tool,
      score: (sum * (tool.verb === 'query' ? readWeight : 1)) / (this.#lengths.get(tool) ?? 1) ** LENGTH_EXPONENT,
    }));
    return ranked.sort((a, b) => b.score - a.score).map(({ tool }) => tool);
  }
}
