/** What only a task's session can tell: its tools, and whether it writes the first message itself. */
import type { ToolSpec } from "../../core/types.ts";
import { EnvironmentDown, type Session } from "../../tasks/environment.ts";
import { closeSession } from "../run.ts";
import type { Round } from "./round.ts";

/** A session that must be closed holds a sandbox or a process, so after this many the rest are taken to be alike. */
const MAX_COSTLY = 3;

export async function survey(
  { environment, secrets }: Round,
  taskIds: string[],
): Promise<{ tools: Map<string, ToolSpec[]>; ownPrompts: boolean }> {
  const tasks = new Map(environment.tasks.map((task) => [task.id, task]));
  const seen = new Map<string, ToolSpec[]>();
  let [costly, ownPrompts] = [0, false];
  for (const task of taskIds.flatMap((id) => tasks.get(id) ?? [])) {
    if (costly === MAX_COSTLY) break;
    let session: Session | undefined;
    try {
      session = await environment.start(task);
      seen.set(task.id, session.tools);
      ownPrompts ||= (session.prompt ?? task.prompt) !== task.prompt;
    } catch (error) {
      // It started for the batch, so another task may stand in for it.
      if (error instanceof EnvironmentDown) throw error;
    }
    if (!session || session.close) costly++;
    await closeSession(session, secrets);
  }
  const [usual = []] = seen.values();
  return { tools: new Map(taskIds.map((id) => [id, seen.get(id) ?? usual])), ownPrompts };
}
