/** Once the history is long, keeps the task and the latest steps, and sums up each earlier step in a line. */
import { z } from "zod";
import type { Message } from "../../core/types.ts";
import { defineProcessor } from "../hooks.ts";
import { plainText } from "../protocol.ts";

const GIST_CHARACTERS = 100;

function gist(message: Message): string {
  const text = plainText(message).replace(/\s+/g, " ");
  const short = text.length > GIST_CHARACTERS ? `${text.slice(0, GIST_CHARACTERS)}…` : text;
  return `${message.role === "assistant" ? "\n-" : " ->"} ${short}`;
}

export const compactHistory = defineProcessor({
  name: "compact-history",
  order: "pre",
  settings: z.strictObject({ characters: z.int().positive(), keep: z.int().positive().default(2) }),
  create: ({ characters, keep }) => ({
    step_start({ history }) {
      const replies = history.flatMap(({ role }, i) => (role === "assistant" ? i : []));
      const size = history.reduce((sum, message) => sum + plainText(message).length, 0);
      if (size <= characters || replies.length <= keep) return;
      const [from, to] = [replies[0], replies[replies.length - keep]];
      const content = `Your earlier steps, shortened:${history.slice(from, to).map(gist).join("")}`;
      return { history: history.toSpliced(from, to - from, { role: "user", content }) };
    },
  }),
});
