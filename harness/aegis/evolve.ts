/** One round of AEGIS: digest, plan, propose, critique, gate. */
import type { ReplayBuffer } from "../../buffer/buffer.ts";
import { hashOf } from "../../core/random.ts";
import type { CandidateRecord, Decision, ToolSpec } from "../../core/types.ts";
import type { Ruling } from "../gate/gate.ts";
import type { Proposal } from "../gate/trial.ts";
import type { Harness } from "../harness.ts";
import { objection } from "./critique.ts";
import { type Digest, digest, FAILURES } from "./digest.ts";
import { type PastEdit, plan } from "./plan.ts";
import { type Candidate, propose } from "./propose.ts";

export interface Round {
  buffer: ReplayBuffer;
  cycle: number;
  /** The harness, or the variant, to edit. */
  parent: Harness;
  toolsOf(trainTaskId: string): Promise<ToolSpec[]>;
  settings: { candidates: number };
  /** Only rulings come back, never a validation episode. */
  gate(proposals: Proposal[]): Promise<Ruling[]>;
}

export interface Evolution {
  /** The version to serve from now on, if an edit shipped. */
  shipped: string | null;
  note: string;
}

const UNTRIED = {
  shipped: false,
  pairs: 0,
  pairIds: "[]",
  effect: null,
  effectLow: null,
  effectHigh: null,
  callsSpent: 0,
  callsSaved: 0,
};

function whyNothing({ batch, clusters }: Digest): string {
  if (batch.length === 0) return "no signal: no train episode got a reward";
  if (clusters.length === 0) return "no signal: every train episode succeeded";
  return `no signal: no edit is left to try where ${FAILURES[clusters[0].kind]}`;
}

function proposalOf({ harness, manifest }: Candidate): Proposal {
  return {
    harness,
    fixes: manifest.fixes,
    fired: ({ effects }) => effects.some(({ processor }) => processor === manifest.signature),
  };
}

export async function evolve(round: Round): Promise<Evolution> {
  const { buffer, cycle, parent } = round;
  const evidence = await digest(buffer, cycle, parent.version, round.toolsOf);
  const past = await buffer.query<PastEdit>(
    "SELECT edit, shipped FROM candidates WHERE cycle < $cycle ORDER BY cycle, NOT shipped, id",
    { cycle },
  );
  const candidates = propose(parent, plan(evidence, past), evidence).slice(0, round.settings.candidates);
  const tried = candidates.filter((candidate) => objection(candidate) === null);
  const rulings = await round.gate(tried.map(proposalOf));

  const records = candidates.map((candidate): CandidateRecord => {
    const ruling: Ruling | undefined = rulings[tried.indexOf(candidate)];
    const decision: Decision = ruling?.decision ?? {
      ...UNTRIED,
      stage: "critic",
      reason: objection(candidate) as string,
    };
    return {
      ...decision,
      id: `c-${hashOf(cycle, candidate.harness.version).slice(0, 10)}`,
      cycle,
      parentVersion: parent.version,
      harnessVersion: candidate.harness.version,
      edit: candidate.manifest.signature,
      manifest: JSON.stringify(candidate.manifest),
    };
  });
  await buffer.record("candidates", records);
  const winner = records.find(({ shipped }) => shipped);
  if (winner) {
    const shipped = rulings.find(({ decision }) => decision.shipped)?.harness.version as string;
    return { shipped, note: `shipped ${winner.edit}: ${winner.reason}` };
  }
  const note =
    records.length > 0 ? `rejected ${records.map(({ edit }) => edit).join(", ")}` : whyNothing(evidence);
  return { shipped: null, note };
}
