import type { ServerResponse } from "node:http";
import { expect, test } from "vitest";
import { randomOf } from "../../core/random.ts";
import { CODE, multiplier, world } from "../aegis/world.ts";
import { send } from "./server.ts";

const SOON = { "retry-after": "0.001" };
const FAULTS: Record<string, (response: ServerResponse) => void> = {
  429: send(429, { error: { message: "slow down" } }, SOON),
  500: send(500, { error: { message: "oops" } }),
  reset: (response) => response.socket.resetAndDestroy(),
  hang: () => {},
  "broken JSON": (response) =>
    response.writeHead(200, { "content-type": "application/json" }).end('{"choices": ['),
};

/** Its answer depends on the seed, so a retry that changed the request would change the scores. */
const script = (body) => (randomOf(body.seed)() < 0.2 ? "No idea." : multiplier(body));

async function resultsOf({ query }) {
  return {
    cycles: await query("SELECT * EXCLUDE (seconds) FROM cycles ORDER BY cycle"),
    candidates: await query("SELECT harness_version, shipped, reason FROM candidates ORDER BY id"),
    episodes: await query("SELECT id, status, reward FROM trajectories ORDER BY id"),
  };
}

const campaign = (answer) =>
  world({ evolver: () => CODE }, { script: answer, collect: { tasks: 6, samples: 16 } });

async function cleanResults() {
  const clean = await campaign(script);
  await clean.run();
  return resultsOf(clean);
}

test("with 20% of calls failing in five ways, the campaign equals the clean one", async () => {
  const [tries, met] = [new Map<string, number>(), [] as string[]];
  const faulty = await campaign((body) => {
    const request = JSON.stringify(body);
    tries.set(request, (tries.get(request) ?? 0) + 1);
    const kind = Object.keys(FAULTS)[Math.floor(25 * randomOf(request, tries.get(request))())];
    if (!kind) return script(body);
    met.push(kind);
    return FAULTS[kind];
  });
  await faulty.run("policy.retries=6", "policy.timeout=1", "policy.concurrency=128");
  const expected = await cleanResults();
  expect(await resultsOf(faulty)).toEqual(expected);
  expect(expected.candidates).toMatchObject([{ shipped: true }]);
  expect(new Set(met).size).toBe(5);
  expect(met.length / faulty.policy.requests.length).toBeGreaterThan(0.15);
});

test("a full outage in mid-cycle stops the run, which resumes to the clean one and pays for nothing twice", async () => {
  let [answered, limit] = [0, 50];
  const broken = await campaign((body) => {
    if (answered >= limit) return FAULTS.reset;
    answered++;
    return script(body);
  });
  await expect(broken.run()).rejects.toThrow(/failed once/);
  expect(await broken.query("SELECT count(*) AS n, count(reward) AS scored FROM trajectories")).toEqual([
    { n: 50, scored: 50 },
  ]);
  limit = Number.POSITIVE_INFINITY;
  await broken.run();
  expect(await resultsOf(broken)).toEqual(await cleanResults());
  expect(await broken.query("SELECT count(*) AS n FROM turns WHERE NOT replayed")).toEqual([{ n: answered }]);
});
