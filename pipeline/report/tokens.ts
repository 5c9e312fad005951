/** A reply as its sampled tokens, where the tokenizer is on this machine. Nothing is ever downloaded for a page. */
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { isAbsolute, join } from "node:path";
import { getHFHubCachePath, getRepoFolderName } from "@huggingface/hub";
import type { Trajectory, Turn } from "../../core/types.ts";
import { rowsOf } from "../../grpo/rows.ts";
import { loadTokenizer } from "../../models/embedded/files.ts";
import type { ChatTokenizer } from "../../models/embedded/tokenizer.ts";

export interface Token {
  text: string;
  probability: number;
  /** False where a constraint left no choice. */
  trained: boolean;
}

async function folderOf(name: string): Promise<string> {
  if (isAbsolute(name)) return name;
  const repo = join(getHFHubCachePath(), getRepoFolderName({ name, type: "model" }));
  return join(repo, "snapshots", (await readFile(join(repo, "refs", "main"), "utf8")).trim());
}

/** Null for a name that is not a local model's, such as a server's. */
export function localTokenizer(name: string): Promise<ChatTokenizer | null> {
  const inside = (folder: string) => async (file: string) =>
    existsSync(join(folder, file)) ? join(folder, file) : null;
  return folderOf(name)
    .then((folder) => loadTokenizer({ find: inside(folder) }, name))
    .catch(() => null);
}

/** For a turn that carries loss. Null unless the tokens spell the reply, which a character split in two does not. */
export function tokensOf(trajectory: Trajectory, turn: Turn, tokenizer: ChatTokenizer): Token[] | null {
  const texts = [...(turn.completionIds ?? [])].map((id) => tokenizer.decode([id]));
  if (texts.join("").trim() !== turn.text.trim()) return null;
  const episode = { trajectory: { ...trajectory, turns: [turn] }, advantage: 0 };
  const [row] = rowsOf(episode, { compile: (constraint) => tokenizer.compile(constraint) });
  const start = turn.promptIds?.length ?? 0;
  return texts.map((text, i) => ({
    text,
    probability: Math.exp(turn.logprobs?.[i] ?? 0),
    trained: row?.mask[start + i] === 1,
  }));
}
