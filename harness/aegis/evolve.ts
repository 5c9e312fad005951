/** One round of AEGIS: digest, plan, propose, critique, gate. */
import { hashOf } from "../../core/random.ts";
import type { CandidateRecord, Decision } from "../../core/types.ts";
import { diffOf } from "../diff.ts";
import type { Ruling } from "../gate/gate.ts";
import { vet } from "./critique.ts";
import { digest, FAILURES } from "./digest.ts";
import { pastEdits } from "./history.ts";
import { type Candidate, editName, isAccepted, proposalOf, riskOf } from "./manifest.ts";
import { plan } from "./plan.ts";
import { propose } from "./propose.ts";
import type { Round, Study } from "./round.ts";
import { RISKS } from "./settings.ts";

export interface Evolution {
  /** The version to serve from now on, if an edit shipped. */
  shipped: string | null;
  note: string;
}

const UNTRIED: Omit<Decision, "reason"> = {
  shipped: false,
  stage: "critic",
  pairs: 0,
  pairIds: "[]",
  effect: null,
  effectLow: null,
  effectHigh: null,
  callsSpent: 0,
  callsSaved: 0,
};

const MAX_DIFF_CHARACTERS = 20_000;

/** The candidates, the most promising first, or why there are none. */
async function candidatesOf(study: Study): Promise<Candidate[] | string> {
  const { digest, settings } = study;
  if (digest.batch.length === 0) return "no train episode got a reward";
  if (digest.clusters.length === 0) return "every train episode succeeded";
  if (settings.agent || settings.command) return (await import("./meta/stages.ts")).metaCandidates(study);
  const drafts = propose(study, plan(study));
  if (drafts.length === 0) return `no edit is left to try where ${FAILURES[digest.clusters[0].kind]}`;
  return Promise.all(drafts.map((draft) => vet(draft, study)));
}

function recordOf(round: Round, candidate: Candidate, index: number, ruling?: Ruling): CandidateRecord {
  const { cycle, parent, settings } = round;
  const { harness, manifest } = candidate;
  const files = harness?.files ?? (isAccepted(candidate) ? undefined : candidate.files);
  const risk = harness ? riskOf(parent, harness) : null;
  const record: CandidateRecord = {
    ...(ruling?.decision ?? { ...UNTRIED, reason: candidate.objection as string }),
    id: `c-${hashOf(cycle, harness?.version ?? [parent.version, index]).slice(0, 10)}`,
    cycle,
    parentVersion: parent.version,
    harnessVersion: harness?.version ?? null,
    edit: manifest ? editName(manifest) : "unreadable",
    manifest: JSON.stringify(manifest ?? null),
    diff: files ? diffOf(parent.files, files).slice(0, MAX_DIFF_CHARACTERS) : null,
    risk,
    serves: ruling?.harness.version ?? null,
  };
  const waits = record.shipped && risk && RISKS.indexOf(risk) > RISKS.indexOf(settings.maxRisk);
  return waits ? { ...record, shipped: false, approval: "waiting" } : record;
}

export async function evolve(round: Round): Promise<Evolution> {
  const { buffer, cycle } = round;
  const study: Study = {
    ...round,
    digest: await digest(round),
    past: await pastEdits(buffer, cycle),
  };
  const candidates = await candidatesOf(study);
  if (typeof candidates === "string") return { shipped: null, note: `no signal: ${candidates}` };

  const tried = candidates.filter(isAccepted);
  const rulings = await round.gate(tried.map((candidate) => proposalOf(candidate, study.digest.batch)));
  const rulingOf = new Map<Candidate, Ruling>(tried.map((candidate, i) => [candidate, rulings[i]]));
  const records = candidates.map((candidate, i) => recordOf(round, candidate, i, rulingOf.get(candidate)));
  await buffer.record("candidates", records);

  const winner = records.find(({ shipped, approval }) => shipped || approval);
  if (!winner) return { shipped: null, note: `rejected ${records.map(({ edit }) => edit).join(", ")}` };
  const { id, edit, reason, serves = null } = winner;
  if (winner.approval) return { shipped: null, note: `${id} waits for approval: ${edit}, ${reason}` };
  return { shipped: serves, note: `shipped ${edit}: ${reason}` };
}
