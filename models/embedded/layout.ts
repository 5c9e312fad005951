/**
 * A pass takes some tokens of a tree in depth-first order and cuts them into blocks. A block attends only to
 * its own tokens' ancestors, which keeps the cost of attention linear in the number of sequences.
 */
import type { Architecture } from "./architecture.ts";
import type { TokenNode } from "./tree.ts";

export interface Layout {
  blocks: number;
  /** One entry per row, padded to whole blocks. */
  tokens: Int32Array;
  positions: Int32Array;
  /** The rows' ancestors from earlier passes, by position. Their keys are numbered after those of the rows. */
  past: TokenNode[];
  /** [blocks, width]: the keys that each block attends to, then -1 as padding, of which there is always some. */
  keys: Int32Array;
  /** [blocks, block size × query heads per key head, width]: 0 where a token sees a key, else very negative. */
  mask: Float32Array;
}

export const HIDDEN = -1e30;

/** Copying a key into a block costs about as much as this many tokens attending to it. */
const COPY_COST = 20;
/** Running a padding row through the layers costs about as much as this many token-key pairs. */
const ROW_COST = 2700;

interface Block {
  nodes: TokenNode[];
  /** The nodes and their ancestors, each with its column. */
  columns: Map<TokenNode, number>;
}

function cut(nodes: TokenNode[], size: number): Block[] {
  return Array.from({ length: Math.ceil(nodes.length / size) }, (_, i) => {
    const block: Block = { nodes: nodes.slice(i * size, (i + 1) * size), columns: new Map() };
    for (let node of block.nodes) {
      for (; node.parent && !block.columns.has(node); node = node.parent)
        block.columns.set(node, block.columns.size);
    }
    return block;
  });
}

const widthOf = (blocks: Block[]): number => Math.max(...blocks.map(({ columns }) => columns.size)) + 1;

function cheapestCut(nodes: TokenNode[]): Block[] {
  const sizes = [16, 32, 64, 128, 256].map((limit) =>
    Math.ceil(nodes.length / Math.ceil(nodes.length / limit)),
  );
  const options = [...new Set(sizes)].map((size) => {
    const blocks = cut(nodes, size);
    return { blocks, cost: blocks.length * (widthOf(blocks) * (size + COPY_COST) + size * ROW_COST) };
  });
  return options.reduce((best, option) => (option.cost < best.cost ? option : best)).blocks;
}

/** `nodes` are in depth-first order. Row i is nodes[i]. */
export function layOut(nodes: TokenNode[], { heads, kvHeads }: Architecture): Layout {
  const repeat = heads / kvHeads;
  const blocks = cheapestCut(nodes);
  const [size, width] = [blocks[0].nodes.length, widthOf(blocks)];
  const rows = blocks.length * size;
  const keyOf = new Map(nodes.map((node, row) => [node, row]));
  const past = [...new Set(blocks.flatMap(({ columns }) => [...columns.keys()]))]
    .filter((node) => !keyOf.has(node))
    .sort((a, b) => a.position - b.position);
  for (const [i, node] of past.entries()) keyOf.set(node, rows + i);
  const layout: Layout = {
    blocks: blocks.length,
    tokens: new Int32Array(rows),
    positions: new Int32Array(rows),
    past,
    keys: new Int32Array(blocks.length * width).fill(-1),
    mask: new Float32Array(rows * repeat * width).fill(HIDDEN),
  };
  for (const [b, { nodes: members, columns }] of blocks.entries()) {
    for (const [node, i] of columns) layout.keys[b * width + i] = keyOf.get(node) as number;
    for (const [i, member] of members.entries()) {
      const row = b * size + i;
      const start = row * repeat * width;
      layout.tokens[row] = member.token;
      layout.positions[row] = member.position;
      const followsParent = i > 0 && member.parent === members[i - 1];
      if (followsParent) layout.mask.copyWithin(start, start - width, start);
      for (let node = member; node.parent; node = node.parent) {
        layout.mask[start + (columns.get(node) as number)] = 0;
        if (followsParent) break;
      }
      for (let r = 1; r < repeat; r++) layout.mask.copyWithin(start + r * width, start, start + width);
    }
  }
  return layout;
}

/** How many keys the past has. It is never none, so that every pass is the same graph. */
export const pastLength = ({ past }: Layout): number => Math.max(1, past.length);
