/** Packs rows into one token tree, cut into passes: a prefix that rows share runs once, and each keeps its own loss terms. */
import { groupBy } from "../core/lists.ts";
import type { Architecture } from "../models/embedded/architecture.ts";
import type { Target } from "../models/embedded/scoring.ts";
import type { ChatTokenizer } from "../models/embedded/tokenizer.ts";
import { descendants, TokenNode } from "../models/embedded/tree.ts";
import type { Episode } from "./groups.ts";
import { rowsOf } from "./rows.ts";

/** One sampled token that carries loss. */
export interface Term extends Omit<Target, "row"> {
  /** The index, in its sequence, of the token before it. */
  after: number;
  behaviourLogprob: number;
  episode: Episode;
}

/** A row's ids, up to the last one from which a term is predicted. */
export interface Sequence {
  ids: number[];
  terms: Term[];
}

/** A stretch of the tree in depth-first order. What it attends to in earlier packs is the path to its first node. */
export interface Pack {
  nodes: TokenNode[];
  terms: (Term & Target)[];
  /** The rows that later packs attend to: its part of the path to the next pack's first node. */
  shared: number[];
}

export function sequencesOf(episode: Episode, tokenizer: ChatTokenizer): Sequence[] {
  const rows = rowsOf(episode, { compile: (constraint) => tokenizer.compile(constraint) });
  return rows.map(({ ids, mask, logprobs, temperature, allowed }) => ({
    ids: [...ids.subarray(0, -1)],
    terms: [...mask.keys()]
      .filter((at) => mask[at])
      .map((at) => ({
        token: ids[at],
        after: at - 1,
        behaviourLogprob: logprobs[at],
        allowed: allowed.get(at) ?? null,
        temperature,
        episode,
      })),
  }));
}

/** How many floats of activations the backward pass may hold: about 900 MB. */
const ACTIVATIONS = 2.2e8;
/** What one layer keeps for one token besides its attention weights, in hidden sizes. */
const KEPT_STATES = 25;

/** A pass costs about as much as running this many tokens forward. */
const PASS_COST = 150;

/** How many tokens fit in a pack if they attend to little. */
export function packSize({ hidden }: Architecture, layers: number): number {
  return ACTIVATIONS / (layers * KEPT_STATES * hidden);
}

/**
 * Packs of at most `size` tokens, and fewer where they attend to many. The shared rows run forward a second
 * time, so each cut goes where that wastes the least for each token.
 */
export function pack(sequences: Sequence[], size: number, { heads, hidden }: Architecture): Pack[] {
  const root = new TokenNode();
  const placed = sequences.flatMap(({ ids, terms }) => {
    let node = root;
    const path = ids.map((id) => {
      node = node.child(id);
      return node;
    });
    return terms.map((term) => ({ term, node: path[term.after] }));
  });
  const termsAt = groupBy(placed, ({ node }) => node);
  const order = descendants(root);
  // A free choice needs logits for the whole vocabulary, which take about a token's memory.
  const costOf = (node: TokenNode): number =>
    1 +
    (node.position * heads) / (KEPT_STATES * hidden) +
    Number(!!termsAt.get(node)?.some(({ term }) => !term.allowed));
  const packs: Pack[] = [];
  for (let start = 0, end = 0; start < order.length; start = end) {
    let least = Number.POSITIVE_INFINITY;
    for (let next = start + 1, used = 0, top = order[start].position; next <= order.length; next++) {
      used += costOf(order[next - 1]);
      if (used > size && next > start + 1) break;
      top = Math.min(top, order[next - 1].position);
      const again = Math.max(0, (order[next]?.position ?? 0) - top);
      const waste = (again + PASS_COST) / used;
      if (waste <= least) [least, end] = [waste, next];
    }
    const nodes = order.slice(start, end);
    const path = new Set<TokenNode>();
    for (let node = order[end]?.parent; node; node = node.parent) path.add(node);
    packs.push({
      nodes,
      terms: nodes.flatMap((node, row) => (termsAt.get(node) ?? []).map(({ term }) => ({ ...term, row }))),
      shared: [...nodes.keys()].filter((row) => path.has(nodes[row])),
    });
  }
  return packs;
}
