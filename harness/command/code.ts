/** The code of the user's program, as far as its command names it. Episodes of other code are another agent's. */

import { createHash } from "node:crypto";
import { existsSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, resolve } from "node:path";
import { InputError } from "../../core/errors.ts";
import { INTERPRETER } from "../../core/files.ts";
import type { AgentSettings } from "./settings.ts";

/** Any other file among the arguments may be one that the program writes, such as a log. */
const CODE = /\.(py|[cm]?[jt]sx?|(ba|z)?sh|rb|pl|php|lua|r|jl|go|java|jar|kts|exs|ya?ml|toml)$/i;
/** Where interpreters and launchers are installed. An upgrade of one makes no other agent. */
const INSTALLED = /^(s?bin|Scripts)$/;

function filesOf(agent: AgentSettings | undefined): { path: string; stamp: string }[] {
  return (agent?.command ?? []).flatMap((word, i) => {
    const path = agent?.cwd ? resolve(agent.cwd, word) : word;
    const isCode =
      CODE.test(path) || (i === 0 && !INTERPRETER.test(path) && !INSTALLED.test(basename(dirname(path))));
    const stats = isCode && isAbsolute(path) && existsSync(path) ? statSync(path) : null;
    return stats?.isFile() ? { path, stamp: `${stats.mtimeMs} ${stats.size}` } : [];
  });
}

/** Like `agent.py #3f9a1c2b7d`, wherever the files lie. It is empty if the command names none. */
export function codeOf(agent: AgentSettings | undefined): string {
  const hash = (path: string): string => createHash("sha256").update(readFileSync(path)).digest("hex");
  return filesOf(agent)
    .map(({ path }) => `${basename(path)} #${hash(path).slice(0, 10)}`)
    .join(", ");
}

/** Each episode starts the program anew. The function that this gives throws once the code is not what it is now. */
export function watchCode(agent: AgentSettings | undefined): () => void {
  const code = codeOf(agent);
  let checked = "";
  return () => {
    const stamps = JSON.stringify(filesOf(agent));
    if (stamps !== checked && codeOf(agent) !== code)
      throw new InputError(
        `agent.command: its code changed during the run: was ${code}, is now ${codeOf(agent)}.`,
      );
    checked = stamps;
  };
}
