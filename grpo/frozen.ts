/** The layers below the adapter never change, so a prefix goes through them once, whichever steps of an update share it. */
import type { Adapter } from "../models/embedded/adapter.ts";
import { Cache } from "../models/embedded/cache.ts";
import type { EmbeddedModel } from "../models/embedded/embedded.ts";
import type { TokenNode } from "../models/embedded/tree.ts";
import type { Pack } from "./packing.ts";

const CACHE_TOKENS = 8192;

/** An update has an adapter object of its own, so what ran before it cannot change its rounding. */
const caches = new WeakMap<Adapter, Cache>();
const known = new WeakMap<Pack, Float32Array>();

/** The input of the adapter's first layer, for each row of the pack. */
export async function belowAdapter(
  { base }: EmbeddedModel,
  adapter: Adapter,
  pack: Pack,
): Promise<Float32Array> {
  const states = known.get(pack);
  if (states) return states;
  const nodes = [...pack.nodes];
  for (let node = nodes[0].parent; node?.parent; node = node.parent) nodes.push(node);
  const old = caches.get(adapter);
  const cache =
    old && old.capacity >= nodes.length
      ? old
      : new Cache(
          { ...base.architecture, layers: adapter.firstLayer },
          Math.max(CACHE_TOKENS, 2 * nodes.length),
        );
  caches.set(adapter, cache);
  const twins = new Map<TokenNode | null, TokenNode>();
  for (const node of nodes.sort((a, b) => a.position - b.position))
    twins.set(node, (twins.get(node.parent) ?? cache.root).child(node.token));
  const rows = pack.nodes.map((node) => twins.get(node) as TokenNode);
  const [wanted, ends] = [new Set(twins.values()), new Set(rows)];
  while (!(await cache.fill(base, (node) => wanted.has(node), ends)));
  const fresh = cache.statesOf(rows);
  known.set(pack, fresh);
  return fresh;
}
