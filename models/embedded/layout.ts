/**
 * A pass takes the tokens of a tree in depth-first order and cuts them into blocks. A block attends only to
 * its own tokens' ancestors, which keeps the cost of attention linear in the number of sequences.
 */
import type { Architecture } from "./architecture.ts";
import type { TokenNode } from "./tree.ts";

export interface Layout {
  blocks: number;
  /** One entry per row, padded to whole blocks. */
  tokens: Int32Array;
  positions: Int32Array;
  /** [blocks, n]: the cache slots, then the rows of this pass, that each block attends to. */
  slots: Int32Array;
  rows: Int32Array;
  /** How many of each block's `rows` are real. At least the last is padding. */
  used: number[];
  /** [blocks, block size × query heads per key head, slots + rows]: 0 where a token sees a key, else very negative. */
  mask: Float32Array;
}

export const HIDDEN = -1e30;

/** Copying a key into a block costs about as much as this many tokens attending to it. */
const COPY_COST = 20;
/** Running a padding row through the layers costs about as much as this many token-key pairs. */
const ROW_COST = 2700;

interface Block {
  nodes: TokenNode[];
  cached: Map<TokenNode, number>;
  fresh: Map<TokenNode, number>;
}

function cut(nodes: TokenNode[], size: number): Block[] {
  return Array.from({ length: Math.ceil(nodes.length / size) }, (_, i) => {
    const block: Block = {
      nodes: nodes.slice(i * size, (i + 1) * size),
      cached: new Map(),
      fresh: new Map(),
    };
    for (let node of block.nodes) {
      for (; node.parent; node = node.parent) {
        const keys = node.slot < 0 ? block.fresh : block.cached;
        if (keys.has(node)) break;
        keys.set(node, keys.size);
      }
    }
    return block;
  });
}

function widest(blocks: Block[], keys: "cached" | "fresh"): number {
  return Math.max(...blocks.map((block) => block[keys].size));
}

function cheapestCut(nodes: TokenNode[]): Block[] {
  const options = [16, 32, 64, 128, 256].map((limit) => {
    const size = Math.ceil(nodes.length / Math.ceil(nodes.length / limit));
    const blocks = cut(nodes, size);
    const keys = widest(blocks, "cached") + widest(blocks, "fresh");
    return { blocks, cost: blocks.length * (keys * (size + COPY_COST) + size * ROW_COST) };
  });
  return options.reduce((best, option) => (option.cost < best.cost ? option : best)).blocks;
}

/** `nodes` are uncached, in depth-first order, and include their uncached ancestors. Row i is nodes[i]. */
export function layOut(nodes: TokenNode[], { heads, kvHeads }: Architecture, hasCache = false): Layout {
  const repeat = heads / kvHeads;
  const blocks = cheapestCut(nodes);
  const size = blocks[0].nodes.length;
  // With a cache there is at least one cached key, masked if need be, so that every pass is the same graph.
  const [past, own] = [Math.max(Number(hasCache), widest(blocks, "cached")), widest(blocks, "fresh") + 1];
  const width = past + own;
  const rowOf = new Map(nodes.map((node, row) => [node, row]));
  const layout: Layout = {
    blocks: blocks.length,
    tokens: new Int32Array(blocks.length * size),
    positions: new Int32Array(blocks.length * size),
    slots: new Int32Array(blocks.length * past),
    rows: new Int32Array(blocks.length * own),
    used: blocks.map(({ fresh }) => fresh.size),
    mask: new Float32Array(blocks.length * size * repeat * width).fill(HIDDEN),
  };
  for (const [b, { nodes: members, cached, fresh }] of blocks.entries()) {
    for (const [node, i] of cached) layout.slots[b * past + i] = node.slot;
    for (const [node, i] of fresh) layout.rows[b * own + i] = rowOf.get(node) as number;
    for (const [i, member] of members.entries()) {
      const row = b * size + i;
      const start = row * repeat * width;
      layout.tokens[row] = member.token;
      layout.positions[row] = member.position;
      const followsParent = i > 0 && member.parent === members[i - 1];
      if (followsParent) layout.mask.copyWithin(start, start - width, start);
      for (let node = member; node.parent; node = node.parent) {
        layout.mask[start + (cached.get(node) ?? past + (fresh.get(node) as number))] = 0;
        if (followsParent) break;
      }
      for (let r = 1; r < repeat; r++) layout.mask.copyWithin(start + r * width, start, start + width);
    }
  }
  return layout;
}
