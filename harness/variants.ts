/**
 * What a campaign serves: one harness, or several variants and a router. With one variant it is that
 * harness, with its version and files; otherwise its folder holds `router.json` and `variants/VERSION/`.
 */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { readText } from "../core/files.ts";
import { hashOf } from "../core/random.ts";
import { parseYaml } from "../core/yaml.ts";
import { type Cluster, nearest } from "./clusters.ts";
import { type Harness, readHarness } from "./harness.ts";

export interface HarnessSet {
  version: string;
  files: Record<string, string>;
  clusters: Cluster[];
  /** The variant of each cluster. */
  routes: Harness[];
  variants: Harness[];
  clusterOf(prompt: string): number;
  pick(prompt: string): Harness;
}

const ROUTER = "router.json";
const Router = z
  .array(z.strictObject({ variant: z.string().regex(/^[\w-]+$/), words: z.record(z.string(), z.number()) }))
  .min(1);

export function harnessSet(routes: Harness[], clusters: Cluster[] = [{}]): HarnessSet {
  const variants = [...new Map(routes.map((variant) => [variant.version, variant])).values()];
  const clusterOf = (prompt: string): number => (clusters.length > 1 ? nearest(clusters, prompt) : 0);
  const set = { clusters, routes, variants, clusterOf, pick: (prompt: string) => routes[clusterOf(prompt)] };
  if (variants.length === 1) return { ...set, version: variants[0].version, files: variants[0].files };
  const router = clusters.map((words, i) => ({ variant: routes[i].version, words }));
  const nested = variants.flatMap(({ version, files }) =>
    Object.entries(files).map(([path, text]) => [`variants/${version}/${path}`, text]),
  );
  const files = { [ROUTER]: `${JSON.stringify(router, null, 2)}\n`, ...Object.fromEntries(nested) };
  return { ...set, version: `r-${hashOf(router).slice(0, 10)}`, files };
}

export function rerouted(set: HarnessSet, route: (variant: Harness, cluster: number) => Harness): HarnessSet {
  return harnessSet(set.routes.map(route), set.clusters);
}

/** Reads any harness folder, with a router or without. */
export async function readHarnessSet(folder: string): Promise<HarnessSet> {
  const path = join(folder, ROUTER);
  if (!existsSync(path)) return harnessSet([await readHarness(folder)]);
  const router = parseYaml(await readText(path), path, Router);
  const variants = new Map<string, Harness>();
  for (const name of new Set(router.map(({ variant }) => variant))) {
    variants.set(name, await readHarness(join(folder, "variants", name)));
  }
  return harnessSet(
    router.map(({ variant }) => variants.get(variant) as Harness),
    router.map(({ words }) => words),
  );
}
