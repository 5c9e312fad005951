/** A meta-agent's round: Digester, Planner, Evolver, Critic. With a command and no model, only the Evolver is its. */
import { diffOf } from "../../diff.ts";
import { vet } from "../critique.ts";
import { type Accepted, type Candidate, isAccepted } from "../manifest.ts";
import type { Study } from "../round.ts";
import { commandEvolver } from "./command.ts";
import { review } from "./critic.ts";
import { diagnose } from "./digester.ts";
import { clustersOf, type Finding, findingsOf } from "./evidence.ts";
import { modelEvolver } from "./evolver.ts";
import { type Direction, planDirections } from "./planner.ts";

function directionOf(cluster: Finding[]): Direction {
  const [{ cause, behaviour }] = cluster;
  return { text: `Weakness: ${behaviour} (the verifier: ${cause})`, tasks: cluster.map(({ task }) => task) };
}

/** The candidates, the best ranked first, or why there are none. */
export async function metaCandidates(study: Study): Promise<Candidate[] | string> {
  const { metaModel, parent, settings } = study;
  const findings = metaModel ? await diagnose(study, findingsOf(study.digest)) : findingsOf(study.digest);
  const plan = metaModel
    ? await planDirections(study, findings)
    : { value: clustersOf(findings).map(directionOf) };
  if (!("value" in plan)) return `the Planner failed: ${plan.objection}`;
  const directions = plan.value.slice(0, settings.candidates);
  if (directions.length === 0) return "the Planner saw nothing that an edit could fix";
  const evolver = settings.command
    ? commandEvolver(study, settings.command, findings)
    : await modelEvolver(study, findings, directions);

  const candidates: Candidate[] = [];
  const diff = (candidate: Candidate): string =>
    diffOf(parent.files, isAccepted(candidate) ? candidate.harness.files : (candidate.files ?? parent.files));

  /** Writes candidate `i`, or with `feedback` writes it again. */
  async function write(i: number, feedback?: string): Promise<void> {
    const others = candidates.filter((other, j) => j !== i && isAccepted(other));
    const context = others.map(
      (other) => `# Another edit of this round; make a different one\n${diff(other)}`,
    );
    if (feedback) context.push(`# Your last attempt, which was not applied\n${diff(candidates[i])}`);
    const closing = `Write edit ${i + 1} of ${settings.candidates}.${feedback ? ` ${feedback.slice(0, 1000)}` : ""}`;
    const draft = await evolver({ direction: directions[i % directions.length], context, closing });
    candidates[i] = "objection" in draft ? draft : await vet(draft, study, others);
  }

  for (let i = 0; i < settings.candidates; i++) {
    await write(i);
    if (!isAccepted(candidates[i]))
      await write(i, `Your last attempt was refused: ${candidates[i].objection}`);
  }

  const ranks = new Map<Candidate, number>();
  for (const mayRevise of metaModel ? [true, false] : []) {
    const open = candidates.filter(isAccepted).filter((candidate) => !ranks.has(candidate));
    const reviews = open.length > 0 ? await review(study, findings, open) : [];
    for (const [j, { verdict, reason, rank }] of reviews.entries()) {
      const candidate: Accepted = open[j];
      const i = candidates.indexOf(candidate);
      if (verdict === "accept") ranks.set(candidate, rank);
      else if (verdict === "revise" && mayRevise) await write(i, `The Critic asks for a revision: ${reason}`);
      else
        candidates[i] = {
          ...candidate,
          files: candidate.harness.files,
          objection: `the Critic refused it: ${reason}`,
        };
    }
  }
  const rankOf = (candidate: Candidate): number => ranks.get(candidate) ?? Number.MAX_SAFE_INTEGER;
  return candidates.toSorted((a, b) => rankOf(a) - rankOf(b));
}
