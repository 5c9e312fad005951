/** Packs rows into token trees: a prefix that rows share runs once, and each keeps its own loss terms. */
import type { Architecture } from "../models/embedded/architecture.ts";
import { type Layout, layOut } from "../models/embedded/layout.ts";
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

export interface Pack {
  /** Node i is row i of the layout. */
  nodes: TokenNode[];
  layout: Layout;
  terms: (Term & Target)[];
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

function sharedLength(a: number[], b: number[]): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

function packOf(sequences: Sequence[], architecture: Architecture): Pack {
  const root = new TokenNode();
  const paths = sequences.map(({ ids }) => {
    let node = root;
    return ids.map((id) => {
      node = node.child(id);
      return node;
    });
  });
  const nodes = descendants(root);
  const rowOf = new Map(nodes.map((node, row) => [node, row]));
  const terms = sequences.flatMap(({ terms }, i) =>
    terms.map((term) => ({ ...term, row: rowOf.get(paths[i][term.after]) as number })),
  );
  return { nodes, layout: layOut(nodes, architecture), terms };
}

/** A pack of its own costs about as much as this many more tokens. */
const PACK_COST = 40;

/**
 * Packs of at most `size` tokens, unless one sequence is longer. Sorting puts the sequences that share most
 * side by side, and the cuts go where the fewest shared tokens must run again.
 */
export function pack(sequences: Sequence[], size: number, architecture: Architecture): Pack[] {
  const sorted = sequences.toSorted(({ ids: a }, { ids: b }) => {
    const at = sharedLength(a, b);
    return (a[at] ?? -1) - (b[at] ?? -1);
  });
  const shared = sorted.map(({ ids }, i) => sharedLength(ids, sorted[i - 1]?.ids ?? []));
  // A free choice needs logits for the whole vocabulary, which take about a token's memory.
  const added = sorted.map(
    ({ ids, terms }, i) =>
      ids.length - shared[i] + terms.filter(({ allowed, after }) => !allowed && after >= shared[i]).length,
  );
  /** For the sequences from each on: the least cost, and where their first pack then ends. */
  const best = Array.from({ length: sorted.length + 1 }, (_, end) => ({ cost: 0, end }));
  for (let start = sorted.length - 1; start >= 0; start--) {
    let end = start + 1;
    for (let next = end, used = shared[start] + added[start]; next < sorted.length; ) {
      used += added[next++];
      if (used > size) break;
      if (best[next].cost <= best[end].cost) end = next;
    }
    best[start] = { cost: PACK_COST + shared[start] + best[end].cost, end };
  }
  const packs: Pack[] = [];
  for (let start = 0; start < sorted.length; start = best[start].end)
    packs.push(packOf(sorted.slice(start, best[start].end), architecture));
  return packs;
}
