/** The checks that every edit passes before it costs a rollout, whoever made it. Models propose; code decides. */
import { messageOf } from "../../core/errors.ts";
import { EnvironmentDown } from "../../tasks/environment.ts";
import { withoutExamples } from "../command/folder.ts";
import { mayEdit } from "../command/usable.ts";
import { componentOf, kindOf, PATH, PATH_RULE, SYSTEM } from "../components.ts";
import { linesOnlyIn } from "../diff.ts";
import {
  changedPaths,
  checkHarness,
  type Harness,
  harnessOf,
  MAX_FILE_BYTES,
  MAX_FILES,
  without,
} from "../harness.ts";
import { limitCost } from "../processors/limit-cost.ts";
import { missesOf } from "./history.ts";
import { type Candidate, type Draft, editName } from "./manifest.ts";
import { pastedText } from "./pasted.ts";
import type { Study } from "./round.ts";
import { smokeTest } from "./smoke.ts";

const MAX_MISSES = 2;

/** Gives why the edit must not be tried, or nothing. */
type Check = (draft: Draft, changed: string[], study: Study) => string | false | null | undefined;

const changesSomething: Check = (_, changed) => changed.length === 0 && "it leaves the harness unchanged";

const isSmall: Check = ({ files }, changed, { parent, settings }) => {
  const [before, limit] = [parent.files, settings.maxEditCharacters];
  const lines = changed.flatMap((path) => [
    ...linesOnlyIn(files[path], before[path]),
    ...linesOnlyIn(before[path], files[path]),
  ]);
  const size = lines.join("").length;
  if (size > limit) return `the edit has ${size} characters, and the limit is ${limit}`;
  const isHuge = changed.some((path) => Buffer.byteLength(files[path] ?? "") > MAX_FILE_BYTES);
  return (isHuge || Object.keys(files).length > MAX_FILES) && "it makes the harness too large";
};

const keepsTheRules: Check = ({ files }, changed, { parent, seed, settings }) => {
  const rules = seed
    .flatMap(({ system }) => linesOnlyIn(system))
    .filter((line) => parent.system.includes(line));
  const lost = rules.find((line) => !files[SYSTEM]?.includes(line));
  if (lost) return `it drops a line of the seed's prompt: ${JSON.stringify(lost)}`;
  const hasBudget = seed.some(({ chain }) => chain.some(({ name }) => name === limitCost.name));
  const guarded = [...settings.protect, ...(hasBudget ? [limitCost.name] : [])].flatMap((name) =>
    changedPaths(parent.files, without(parent, name).files).map(componentOf),
  );
  const touched = changed.find((path) => guarded.includes(componentOf(path)));
  return touched && `it changes ${touched}, which is protected`;
};

const statesItsDiff: Check = ({ manifest: { files, kind, signature } }, changed) => {
  if ([...new Set(files)].sort().join() !== changed.join()) {
    return `its manifest lists ${files.join(", ") || "no file"}, but it changes ${changed.join(", ")}`;
  }
  const kinds = [...new Set(changed.map(kindOf))];
  if (!kinds.includes(kind))
    return `its manifest says ${kind}, but the edit is of the kind ${kinds.join(" or ")}`;
  // The prompt always fires, so it cannot vouch for anything beside it.
  const signs = changed.filter((path) => path !== SYSTEM || changed.length === 1);
  return !signs.map(componentOf).includes(signature) && `its signature must be one of ${signs.join(", ")}`;
};

const citesEvidence: Check = (
  { manifest: { rootCause, evidence, fixes, risks } },
  _,
  { digest: { batch } },
) => {
  if (!rootCause.trim() || evidence.length === 0 || fixes.length === 0) {
    return "its manifest lacks a root cause, evidence or a task to fix";
  }
  const known = new Set(batch.map(({ taskId }) => taskId));
  const unknown = [...fixes, ...risks].find((id) => !known.has(id));
  if (unknown !== undefined)
    return `its manifest names ${JSON.stringify(unknown)}, which is no task of the evidence`;
  const missing = evidence.find(
    ({ trajectory, turn }) =>
      !batch.some(({ id, turns }) => id === trajectory && turn >= 0 && turn < Math.max(1, turns.length)),
  );
  return (
    missing &&
    `its manifest cites turn ${missing.turn} of an episode that has none, or that is not in the evidence`
  );
};

const canAct: Check = (_, changed, { agent }) => {
  const idle = agent && changed.find((path) => !mayEdit(agent, path));
  return idle && `it changes ${idle}, which is not open to edits where the agent is a program of its own`;
};

/** The user's program is never given an example of the task at hand, so examples cannot help only themselves. */
const isGeneral: Check = ({ files }, _, { parent, digest: { memory }, agent }) =>
  pastedText(parent.files, agent ? withoutExamples(files, memory) : files, memory);

const isWorthAnotherTry: Check = ({ manifest }, _, { past, agent }) => {
  // The prompt may be all that the user's program reads.
  if (agent && editName(manifest) === SYSTEM) return;
  const misses = missesOf(past, editName(manifest)).filter(({ stage }) => stage !== "critic").length;
  return misses >= MAX_MISSES && `this kind of edit missed ${misses} times since one last shipped`;
};

const CHECKS = [
  changesSomething,
  canAct,
  isSmall,
  keepsTheRules,
  statesItsDiff,
  citesEvidence,
  isGeneral,
  isWorthAnotherTry,
];

/** Throws unless the files make a harness whose code runs. */
async function build({ files, manifest }: Draft, changed: string[], study: Study): Promise<Harness> {
  const harness = harnessOf(files);
  const unknown = harness.models.find((name) => !study.modelNames.includes(name));
  if (unknown) throw new Error(`the campaign has no model named "${unknown}"`);
  if (!changed.some((path) => path.endsWith(".ts"))) return harness;
  await checkHarness(harness);
  const fixes = new Set(manifest.fixes);
  const named = study.digest.batch.filter(({ taskId }) => fixes.has(taskId));
  const failure = await smokeTest(harness, study.environment, study.modelNames, named);
  if (failure !== null) throw new Error(`its smoke test failed: ${failure}`);
  return harness;
}

/** `others` are the round's other candidates. */
export async function vet(draft: Draft, study: Study, others: Candidate[] = []): Promise<Candidate> {
  const stray = Object.keys(draft.files).find((path) => !PATH.test(path));
  if (stray !== undefined) {
    return {
      manifest: draft.manifest,
      objection: `it writes outside the harness: ${JSON.stringify(stray)}. ${PATH_RULE}`,
    };
  }
  const changed = changedPaths(study.parent.files, draft.files);
  for (const check of CHECKS) {
    const objection = check(draft, changed, study);
    if (objection) return { ...draft, objection };
  }
  try {
    const harness = await build(draft, changed, study);
    if (others.some((other) => other.harness?.version === harness.version)) {
      return { ...draft, objection: "it is the same as another candidate" };
    }
    return { harness, manifest: draft.manifest, objection: null };
  } catch (error) {
    if (error instanceof EnvironmentDown) throw error;
    return { ...draft, objection: `it does not work: ${messageOf(error)}` };
  }
}
