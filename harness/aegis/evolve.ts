/** One round of AEGIS: digest, plan, propose, critique, then screen on train and gate on validation. */
import type { ReplayBuffer } from "../../buffer/buffer.ts";
import { hashOf } from "../../core/random.ts";
import type { CandidateRecord, ToolSpec, Trajectory } from "../../core/types.ts";
import type { Harness } from "../harness.ts";
import { objection } from "./critique.ts";
import { type Digest, digest, FAILURES } from "./digest.ts";
import { describeEffect } from "./gate.ts";
import type { TestResult } from "./paired-test.ts";
import { type PastEdit, plan } from "./plan.ts";
import { type Candidate, propose } from "./propose.ts";

export interface Round {
  buffer: ReplayBuffer;
  cycle: number;
  harness: Harness;
  toolsOf(trainTaskId: string): Promise<ToolSpec[]>;
  settings: { candidates: number; screenTasks: number; alpha: number };
  /** Runs a harness on train tasks, with the seeds that this cycle's batch had. */
  screen(harness: Harness, taskIds: string[]): Promise<Trajectory[]>;
  /** Races a harness against the incumbent. Only the verdict comes back, never an episode. */
  gate(harness: Harness, alpha: number): Promise<TestResult>;
}

export interface Evolution {
  /** The harness to go on with. */
  harness: Harness;
  note: string;
  records: CandidateRecord[];
}

/** The mean reward gain over the batch's episodes with the same task and seed, or why there is none. */
async function screen(
  round: Round,
  { harness, manifest }: Candidate,
  { batch }: Digest,
): Promise<number | string> {
  const episodes = await round.screen(harness, manifest.fixes.slice(0, round.settings.screenTasks));
  const failed = episodes.find(({ status }) => status === "error");
  if (failed) return `it failed on a train task: ${failed.feedback}`;
  const fired = episodes.some(({ effects }) =>
    effects.some(({ processor }) => processor === manifest.signature),
  );
  if (!fired) return "it never fired on the train tasks that it should fix";
  const gains = episodes.flatMap(({ taskId, sample, reward }) => {
    const twin = batch.find((other) => other.taskId === taskId && other.sample === sample);
    return twin ? (reward as number) - (twin.reward as number) : [];
  });
  const gain = gains.reduce((sum, one) => sum + one, 0) / gains.length;
  return gain > 1e-9 ? gain : "it gained nothing on the train tasks that it should fix";
}

function whyNothing({ batch, clusters }: Digest): string {
  if (batch.length === 0) return "no signal: no train episode got a reward";
  if (clusters.length === 0) return "no signal: every train episode succeeded";
  return `no signal: no edit is left to try where ${FAILURES[clusters[0].kind]}`;
}

export async function evolve(round: Round): Promise<Evolution> {
  const { buffer, cycle, harness: parent, settings } = round;
  const evidence = await digest(buffer, cycle, round.toolsOf);
  const past = await buffer.query<PastEdit>(
    "SELECT edit, shipped FROM candidates WHERE cycle < $cycle ORDER BY cycle, NOT shipped, id",
    { cycle },
  );
  const candidates = propose(parent, plan(evidence, past), evidence).slice(0, settings.candidates);

  const records: CandidateRecord[] = [];
  function decide({ harness, manifest }: Candidate, reason: string, test?: TestResult): void {
    records.push({
      id: `c-${hashOf(cycle, harness.version).slice(0, 10)}`,
      cycle,
      parentVersion: parent.version,
      harnessVersion: harness.version,
      edit: manifest.signature,
      shipped: test?.verdict === "gain",
      reason,
      manifest: JSON.stringify(manifest),
      pairs: test?.pairs ?? 0,
      effect: test?.effect ?? null,
    });
  }

  const screened: { candidate: Candidate; gain: number }[] = [];
  for (const candidate of candidates) {
    const gain = objection(candidate) ?? (await screen(round, candidate, evidence));
    if (typeof gain === "string") decide(candidate, gain);
    else screened.push({ candidate, gain });
  }

  let winner: Evolution | undefined;
  for (const [rank, { candidate }] of screened.sort((a, b) => b.gain - a.gain).entries()) {
    if (winner) {
      decide(candidate, "a candidate with a better screening result shipped");
      continue;
    }
    // The shares of alpha add up to alpha, which bounds the chance that a cycle ships noise.
    const test = await round.gate(
      candidate.harness,
      settings.alpha / 2 ** Math.min(rank + 1, screened.length - 1),
    );
    const effect = describeEffect(test.effect, test.pairs);
    const reason =
      test.verdict === "gain" ? `${candidate.manifest.rootCause}; ${effect}` : `no proven gain: ${effect}`;
    decide(candidate, reason, test);
    if (test.verdict === "gain") {
      winner = {
        harness: candidate.harness,
        note: `shipped ${candidate.manifest.signature}: ${reason}`,
        records,
      };
    }
  }
  const note =
    records.length > 0 ? `rejected ${records.map(({ edit }) => edit).join(", ")}` : whyNothing(evidence);
  return winner ?? { harness: parent, note, records };
}
