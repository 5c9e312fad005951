/** Reads the window's groups from the buffer. The `advantages` view decides what trains. */
import type { ReplayBuffer } from "../buffer/buffer.ts";
import type { Trajectory } from "../core/types.ts";

export interface Episode {
  trajectory: Trajectory;
  advantage: number;
}

/** The episodes of one version of a task in the window, whatever harness or model made them. */
export interface Group {
  id: string;
  episodes: Episode[];
}

export function spansHarnesses({ episodes }: Group): boolean {
  return new Set(episodes.map(({ trajectory }) => trajectory.harnessVersion)).size > 1;
}

/** The groups that `sql` gives the trajectory_id, group_id and advantage of, one at a time and in order. */
export async function* groupsOf(
  buffer: ReplayBuffer,
  sql: string,
  options: { text: boolean },
): AsyncGenerator<Group> {
  let group: Group | undefined;
  for await (const [trajectory, row] of buffer.scan(sql, { ...options, orderBy: "group_id" })) {
    // Holds whatever a user's condition or a stored view may say.
    if (trajectory.split !== "train")
      throw new Error(`The ${trajectory.split} episode ${trajectory.id} must not train.`);
    if (group && group.id !== row.group_id) yield group;
    if (!group || group.id !== row.group_id) group = { id: row.group_id as string, episodes: [] };
    group.episodes.push({ trajectory, advantage: row.advantage as number });
  }
  if (group) yield group;
}

/** Up to `limit` of the window's groups whose rewards differ, those with the most recent episodes first. */
export async function readGroups(buffer: ReplayBuffer, limit: number): Promise<Group[]> {
  const sql = `SELECT trajectory_id, group_id, advantage FROM advantages SEMI JOIN (
      SELECT group_id FROM advantages GROUP BY group_id HAVING bool_or(advantage <> 0)
      ORDER BY max(cycle) DESC, md5(group_id || max(cycle)) LIMIT ${limit}) USING (group_id)`;
  const groups: Group[] = [];
  for await (const group of groupsOf(buffer, sql, { text: false })) groups.push(group);
  return groups;
}
