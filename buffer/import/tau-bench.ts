/** The result files of tau-bench: one array of runs. */
import { basename } from "node:path";
import { z } from "zod";
import { chatMessage, saidOf } from "./messages.ts";
import * as run from "./run.ts";

const schema = z.object({
  task_id: run.label,
  trial: run.count,
  reward: run.reward,
  traj: z.array(chatMessage),
  info: z
    .object({ task: z.object({ instruction: z.string() }).nullish(), error: z.string().nullish() })
    .nullish(),
});

export const tauBench: run.Format = {
  name: "tau-bench",
  marks: ["traj"],
  read(value, path) {
    const { task_id, trial, reward, traj, info } = schema.parse(value);
    const conversation = run.conversationOf(traj.map((message) => saidOf(message)));
    return {
      ...conversation,
      // A simulated user words its first message anew in each trial; its instruction is the task.
      prompt: info?.task?.instruction ?? conversation.prompt,
      task: task_id,
      scope: null,
      sample: trial,
      // Only the file's name tells which model ran.
      model: basename(path).replace(/(\.json)?(\.gz)?$/i, ""),
      // tau-bench writes 0 for a run that crashed, though nothing scored it.
      ...(info?.error ? { status: "error", feedback: info.error } : { reward }),
    };
  },
};
