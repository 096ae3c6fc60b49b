// Ranks a catalogue's tools for a query. One index serves every principal, yet what a search gives, and in what order,
// depends only on the tools that it was told it may find, unless the index is full. All work is done in short steps,
// for the caller to pace.
import { isRecord, type ManifestTool } from '@fusegate/sdk/contracts';
import MiniSearch from 'minisearch';
import type { Offer } from '../catalog.ts';
import { hintsOf, synonymsOf } from './synonyms.ts';
import { beginningOf, toWords } from './words.ts';

export type Steps<Result> = Generator<void, Result>;
type Scores = Map<Offer, number>;

/** How much of a tool is read. */
const MAX_CHARS = { title: 100, description: 1000, parameters: 400 };
const MAX_TOOL_WORDS = 200;
/** Several times what 5,000 real tools have. Past it, further tools are known by the start of their names alone. */
export const MAX_TERMS = 60_000;
const MAX_NAME_WORDS = 4;
const MAX_QUERY_WORDS = 32;
/** What a match is worth, where the word itself is worth 1. */
const WEIGHTS = { synonym: 0.8, hint: 0.65, beginning: 0.4, sibling: 0.25 };
/** A question is more often answered by a tool that reads. */
const QUESTION = /^(who|what|which|when|where|why|how|am|is|are|was|were|do|does|did|has|have)\b/i;
const ANSWER_WEIGHT = 1.8;
/** BM25's own rule for length compares with the average of all tools, the hidden ones too. */
const BM25 = { k: 1.2, b: 0, d: 0 };
const LENGTH_EXPONENT = 0.15;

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

/** The first part of its name, such as `billing`. */
export function groupOf({ name }: Offer): string {
  return name.split(/[_-]/, 1).join();
}

/** A tool that has one of the words gets a little for each other one that a tool of its group has. */
function* addUp(byWord: Scores[]): Steps<Scores> {
  const found = new Set<Offer>();
  for (const scores of byWord) {
    for (const tool of scores.keys()) found.add(tool);
    yield;
  }
  const groups = Map.groupBy(found, groupOf);
  const sums: Scores = new Map();
  for (const scores of byWord) {
    for (const tools of groups.values()) {
      const least = WEIGHTS.sibling * tools.reduce((best, tool) => Math.max(best, scores.get(tool) ?? 0), 0);
      for (const tool of tools) sums.set(tool, (sums.get(tool) ?? 0) + Math.max(least, scores.get(tool) ?? 0));
    }
    yield;
  }
  return sums;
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

  /** How often each tool has the term. BM25's factor for rarity counts hidden tools, so it is divided out. */
  #match(term: string, among: Set<Offer>): Scores {
    const results = this.#index.search(term);
    const rarity = Math.log(1 + (this.#index.documentCount - results.length + 0.5) / (results.length + 0.5));
    const matches: Scores = new Map();
    for (const { id, score } of results) {
      const tool = this.#tools[id];
      if (tool && among.has(tool)) matches.set(tool, Math.fround(score / rarity));
    }
    return matches;
  }

  /**
   * A tool scores once for a word, by the best of its matches. No stand-in counts as rarer than the word, and a word
   * counts for less the more tools say it in some way.
   */
  *#scoreWord(word: string, among: Set<Offer>): Steps<Scores> {
    const exact = this.#match(word, among);
    const terms = [
      { term: word, weight: 1 },
      ...synonymsOf(word).map((term) => ({ term, weight: WEIGHTS.synonym })),
      ...hintsOf(word).map((term) => ({ term, weight: WEIGHTS.hint })),
      ...beginningOf(word).map((term) => ({ term, weight: WEIGHTS.beginning })),
    ];
    const rootOfRarity = (count: number): number => Math.sqrt(Math.log(1 + among.size / count));
    const scores: Scores = new Map();
    for (const { term, weight } of terms) {
      const matches = term === word ? exact : this.#match(term, among);
      const worth = weight * rootOfRarity(new Set(matches.keys()).union(exact).size);
      for (const [tool, match] of matches) scores.set(tool, Math.max(scores.get(tool) ?? 0, match * worth));
      yield;
    }
    for (const [tool, score] of scores) scores.set(tool, score * rootOfRarity(scores.size));
    return scores;
  }

  /** Best first. */
  *search(query: string, among: Set<Offer>): Steps<Offer[]> {
    yield* this.build();
    const byWord: Scores[] = [];
    for (const word of [...new Set(toWords(query))].slice(0, MAX_QUERY_WORDS)) {
      byWord.push(yield* this.#scoreWord(word, among));
    }
    const readWeight = QUESTION.test(query) ? ANSWER_WEIGHT : 1;
    const ranked = Array.from(yield* addUp(byWord), ([tool, sum]) => ({
      tool,
      score: (sum * (tool.verb === 'query' ? readWeight : 1)) / (this.#lengths.get(tool) ?? 1) ** LENGTH_EXPONENT,
    }));
    return ranked.sort((a, b) => b.score - a.score).map(({ tool }) => tool);
  }
}
