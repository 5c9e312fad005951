/** Clusters of tasks by their text alone, so that a task that was never seen falls in one too. */
import { countsOf, termsOf } from "./processors/words.ts";

/** The weight of each word that speaks for the cluster. */
export type Cluster = Record<string, number>;

type Vector = Map<string, number>;

const ITERATIONS = 10;
const WORDS_KEPT = 40;
const MAX_PROMPTS = 2000;

const indexOfMax = (values: number[]): number => values.indexOf(Math.max(...values));

export function nearest(clusters: Cluster[], prompt: string): number {
  const terms = termsOf(prompt);
  return indexOfMax(
    clusters.map((cluster) =>
      terms.reduce((sum, term) => sum + (Object.hasOwn(cluster, term) ? cluster[term] : 0), 0),
    ),
  );
}

/** The heaviest words of the members, at unit length, times how rare each word is. */
function centre(members: string[][], rarity: Vector): Cluster {
  const sum: Vector = new Map();
  for (const terms of members) {
    const length = Math.hypot(...terms.map((term) => rarity.get(term) ?? 0)) || 1;
    for (const term of terms) sum.set(term, (sum.get(term) ?? 0) + (rarity.get(term) ?? 0) / length);
  }
  const top = [...sum]
    .filter(([, weight]) => weight > 0)
    .sort((a, b) => b[1] - a[1])
    .slice(0, WORDS_KEPT);
  const length = Math.hypot(...top.map(([, weight]) => weight));
  return Object.fromEntries(
    top.map(([term, weight]) => [term, Number(((weight / length) * (rarity.get(term) ?? 0)).toFixed(3))]),
  );
}

/** Spherical k-means on TF-IDF, started from prompts that are far apart. It gives up to `count` clusters. */
export function clustersOf(allPrompts: string[], count: number): Cluster[] {
  const stride = Math.ceil(allPrompts.length / MAX_PROMPTS);
  const prompts = allPrompts.filter((_, i) => i % stride === 0);
  const documents = prompts.map(termsOf);
  const counts = countsOf(documents.flat());
  // A word of one prompt says nothing about any other.
  const rarity: Vector = new Map(
    [...counts].filter(([, n]) => n > 1).map(([term, n]) => [term, Math.log(prompts.length / n)]),
  );

  const seeds = [documents[0]];
  while (seeds.length < count) {
    const covered = new Set(seeds.flat());
    const overlap = documents.map((terms) =>
      terms.reduce((sum, term) => sum + (covered.has(term) ? (rarity.get(term) ?? 0) : 0), 0),
    );
    seeds.push(documents[indexOfMax(overlap.map((value) => -value))]);
  }
  let clusters = seeds.map((terms) => centre([terms], rarity));
  for (let i = 0; i < ITERATIONS; i++) {
    const homes = prompts.map((prompt) => nearest(clusters, prompt));
    clusters = [...new Set(homes)].map((home) =>
      centre(
        documents.filter((_, j) => homes[j] === home),
        rarity,
      ),
    );
  }
  return clusters;
}
