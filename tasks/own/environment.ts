/** Puts the parts that the settings name together into one environment. */
import { InputError } from "../../core/errors.ts";
import { hashOf } from "../../core/random.ts";
import type { Environment, Task } from "../environment.ts";
import { readEntries } from "../file/read.ts";
import { loadDefinition } from "../module/definition.ts";
import { splitsOf } from "../splits.ts";
import { loadVerifier } from "../verifiers/verifiers.ts";
import { type Attachment, findAttachment } from "./attachment.ts";
import type { Entry } from "./entry.ts";
import { type Parts, startSession } from "./session.ts";
import type { OwnSettings } from "./source.ts";

const DEFAULT_TIMEOUT = 120;

interface Found {
  task: Task;
  entry: Entry;
  attachment?: Attachment;
}

async function entriesOf({ file, columns = {}, module: path }: OwnSettings, parts: Parts): Promise<Entry[]> {
  const listed = await parts.module?.entries();
  if (listed && file) throw new InputError(`${path}: it has tasks, and so has tasks.file. Keep one of them.`);
  if (file) return readEntries(file, columns, parts.verifier?.needsAnswer ?? false);
  if (!listed)
    throw new InputError(`${path}: it has no tasks. Give it some, or name a file under tasks.file.`);
  return listed;
}

function checkAnswer({ place, answer, nested }: Entry, { verifier }: Parts): void {
  if (!verifier?.needsAnswer) return;
  const cause = answer ? verifier.check?.(answer, nested) : "is missing";
  if (cause) throw new InputError(`${place}: the answer ${cause}.`);
}

async function tasksIn(entries: Entry[], parts: Parts): Promise<{ found: Found[]; refused: string[] }> {
  const { verifier, module, servers } = parts;
  const scoring = [verifier?.version, module?.version, servers?.version];
  const splits = splitsOf(entries);
  const [found, refused, seen]: [Found[], string[], Set<string>] = [[], [], new Set()];
  for (const [i, entry] of entries.entries()) {
    const attachment =
      entry.refusal ??
      (entry.attachment && (await findAttachment(entry.attachment, Boolean(module || servers?.hasFolder))));
    if (typeof attachment === "string") {
      refused.push(`${entry.id || entry.place}: ${attachment}`);
      continue;
    }
    checkAnswer(entry, parts);
    const prompt = attachment ? `${entry.prompt}\n\nAttached file: ${attachment.name}` : entry.prompt;
    // The user's code may read any field, but the order of the columns is nothing to it.
    const fields =
      module || verifier?.readsFields ? Object.entries(entry.data).sort(([a], [b]) => (a < b ? -1 : 1)) : [];
    const version = hashOf(prompt, entry.answer, fields, attachment?.hash, scoring);
    const task = { id: entry.id || hashOf(prompt).slice(0, 12), prompt, split: splits[i], version };
    // A row that only repeats an earlier one is the same task.
    const key = `${version} ${task.split} ${task.id}`;
    if (!seen.has(key)) found.push({ task, entry, attachment });
    seen.add(key);
  }
  return { found, refused };
}

export async function ownEnvironment(settings: OwnSettings): Promise<Environment> {
  const { timeout = DEFAULT_TIMEOUT, mcp, verifier = settings.module ? undefined : "exact" } = settings;
  const parts: Parts = { timeout };
  async function close(): Promise<void> {
    await parts.servers?.close();
    await parts.module?.definition.close?.();
  }
  try {
    if (verifier) parts.verifier = await loadVerifier(verifier, timeout);
    if (settings.module) parts.module = await loadDefinition(settings.module);
    const entries = await entriesOf(settings, parts);
    if (mcp) parts.servers = await (await import("../mcp/servers.ts")).openServers([mcp].flat(), timeout);
    const { found, refused } = await tasksIn(entries, parts);
    if (found.length === 0 && refused.length > 0)
      throw new InputError(`None of the ${refused.length} tasks can run. The first is ${refused[0]}.`);
    const [byId, places] = [
      new Map(found.map((one) => [one.task.id, one])),
      new Map(found.map(({ task, entry }) => [task, entry.place])),
    ];
    // Campaigns store the fingerprint, so that of plain prompts and answers keeps its form.
    const isPlain = verifier === "exact" && !parts.module && !mcp;
    const limits = [parts.module?.definition.concurrency, parts.servers?.concurrency].filter(
      (n) => n !== undefined,
    );
    return {
      tasks: found.map(({ task }) => task),
      fingerprint: hashOf(
        found.map(({ task: { version, ...task }, entry, attachment }) => [
          task,
          isPlain && !attachment ? entry.answer : version,
        ]),
      ),
      refused,
      rewardRange: parts.module?.definition.rewardRange,
      concurrency: limits.length > 0 ? Math.min(...limits) : undefined,
      placeOf: (task) => places.get(task) as string,
      start({ id }) {
        const { task, entry, attachment } = byId.get(id) as Found;
        const { prompt, split } = task;
        // A module's own task keeps its answer as it was written.
        const answer = settings.file ? { answer: entry.answer } : {};
        return startSession(parts, { ...entry.data, ...answer, id, prompt, split }, entry.answer, attachment);
      },
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}
