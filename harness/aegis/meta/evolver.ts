/** The Evolver as a model: it drills into the evidence with read-only tools, then writes one edit at a time. */
import { z } from "zod";
import type { Harness } from "../../harness.ts";
import type { Draft, Refused } from "../manifest.ts";
import type { Study } from "../round.ts";
import { ask } from "./ask.ts";
import { clip } from "./budget.ts";
import { evidenceOf, type Finding, filesOf, LAYERS, overviewOf, reportOf, toolsOf } from "./evidence.ts";
import { guideOf } from "./guide.ts";
import type { Direction } from "./planner.ts";
import { harnessPath, MANIFEST_FORM, manifestOf, statedManifest } from "./stated.ts";

interface Brief {
  direction: Direction;
  /** The round's other edits, and what was wrong with the last attempt at this one. */
  context: string[];
  /** Which candidate of the round, and which attempt at it. */
  closing: string;
}

export type Evolver = (brief: Brief) => Promise<Draft | Refused>;

const [MAX_LOOKUPS, MAX_MATCHES, REPORTS, DIRECTION_CHARACTERS] = [4, 20, 3, 2000];

const Lookups = z.strictObject({
  lookups: z
    .array(z.strictObject({ tool: z.enum(["read", "search"]), argument: z.string() }))
    .meta({ maxItems: MAX_LOOKUPS }),
});

const LOOKING = `You are the Evolver. Before you edit an agent's harness, you may look deeper into the evidence.
It holds ${LAYERS}.
The tool read takes a path, and search a phrase to find in the episodes.
Reply with JSON: {"lookups": [{"tool": "read" or "search", "argument": text}]}, with up to ${MAX_LOOKUPS}, or none if you know enough.`;

function lookUp(folder: Map<string, () => string>, tool: "read" | "search", argument: string): string {
  if (tool === "read") {
    const reports = [...folder.keys()].filter((path) => path.startsWith("tasks/")).slice(0, MAX_MATCHES);
    return (
      folder.get(argument)?.() ?? `There is no such file. There are, among others: ${reports.join(", ")}`
    );
  }
  const matches = [...folder]
    .filter(([path]) => path.startsWith("episodes/"))
    .flatMap(([path, read]) => {
      const line = read()
        .split("\n")
        .find((line) => line.toLowerCase().includes(argument.toLowerCase()));
      return line === undefined ? [] : `${path}: ${line.slice(0, 200)}`;
    });
  return `${matches.length} episodes hold it.\n${matches.slice(0, MAX_MATCHES).join("\n")}`;
}

async function drill(study: Study, findings: Finding[], directions: Direction[]): Promise<string[]> {
  const folder = evidenceOf(study, findings);
  const found = new Set<string>();
  for (let round = 1; round <= study.settings.lookups; round++) {
    const reading = await ask(study, {
      stage: "evolver",
      instructions: LOOKING,
      evidence: [overviewOf(study.digest, findings), ...directions.map(({ text }) => text), ...found],
      closing: `What do you want to look up? This is round ${round} of ${study.settings.lookups}.`,
      schema: Lookups,
    });
    const known = found.size;
    for (const { tool, argument } of "value" in reading ? reading.value.lookups.slice(0, MAX_LOOKUPS) : []) {
      found.add(`# ${tool} ${JSON.stringify(argument)}\n${lookUp(folder, tool, argument)}`);
    }
    if (found.size === known) break;
  }
  return [...found];
}

/** A harness that is only its prompt has nothing to remove, so the choice is not offered. */
function changeOf({ files }: Harness) {
  const actions = z.enum(Object.keys(files).length > 1 ? ["write", "append", "remove"] : ["write", "append"]);
  return z.strictObject({ path: harnessPath, action: actions, text: z.string() });
}

const FORM = `Reply with JSON: {"changes": [{"path": path, "action": "write", "append" or "remove", "text": text}],
"manifest": ${MANIFEST_FORM}}`;

export async function modelEvolver(
  study: Study,
  findings: Finding[],
  directions: Direction[],
): Promise<Evolver> {
  const { parent, digest } = study;
  const found = await drill(study, findings, directions);
  const schema = z.strictObject({
    changes: z.array(changeOf(parent)).meta({ maxItems: 8 }),
    manifest: statedManifest(digest),
  });
  return async ({ direction, context, closing }) => {
    const tasks = new Set(direction.tasks);
    const named = findings.filter(({ task }) => tasks.has(task));
    const reports = (named.length > 0 ? named : findings)
      .slice(0, REPORTS)
      .map((finding) => reportOf(finding).join("\n"));
    const reading = await ask(study, {
      stage: "evolver",
      instructions: `${guideOf(study)}\n\n${FORM}`,
      evidence: [
        ...filesOf(parent),
        toolsOf(digest),
        overviewOf(digest, findings),
        ...found,
        ...reports,
        ...context,
      ],
      closing: `${clip(direction.text, DIRECTION_CHARACTERS)}\n\n${closing}`,
      schema,
    });
    if (!("value" in reading)) return reading;
    const files = new Map(Object.entries(parent.files));
    for (const { path, action, text } of reading.value.changes) {
      const kept = action === "append" && files.has(path) ? `${files.get(path)?.trimEnd()}\n` : "";
      // As the file will read back.
      const written = Buffer.from(`${kept}${text.trim()}\n`).toString().replace(/\r\n?/g, "\n");
      if (action === "remove") files.delete(path);
      else files.set(path, written);
    }
    return { files: Object.fromEntries(files), manifest: manifestOf(reading.value.manifest, digest) };
  };
}
