/** Packs rows into token trees: a prefix that rows share runs once, and each keeps its own loss terms. */
import type { Architecture } from "../models/embedded/architecture.ts";
import type { Target } from "../models/embedded/scoring.ts";
import type { ChatTokenizer } from "../models/embedded/tokenizer.ts";
import { descendants, type Layout, layOut, TokenNode } from "../models/embedded/tree.ts";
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

/** Packs of about `size` tokens each. Sorting puts the sequences that share most side by side. */
export function pack(sequences: Sequence[], size: number, architecture: Architecture): Pack[] {
  const sorted = sequences.toSorted(({ ids: a }, { ids: b }) => {
    const at = sharedLength(a, b);
    return (a[at] ?? -1) - (b[at] ?? -1);
  });
  const bins: Sequence[][] = [];
  let used = Number.POSITIVE_INFINITY;
  for (const [i, sequence] of sorted.entries()) {
    const shared = sharedLength(sequence.ids, sorted[i - 1]?.ids ?? []);
    // A free choice needs logits for the whole vocabulary, which take about a token's memory.
    const freeChoices = sequence.terms.filter(({ allowed, after }) => !allowed && after >= shared).length;
    const added = sequence.ids.length - shared + freeChoices;
    if (used + added > size) {
      bins.push([]);
      used = shared;
    }
    bins[bins.length - 1].push(sequence);
    used += added;
  }
  return bins.map((bin) => packOf(bin, architecture));
}
