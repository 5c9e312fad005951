/** Reads the window's groups from the buffer. The `advantages` view decides what trains. */
import type { ReplayBuffer } from "../buffer/buffer.ts";
import type { Trajectory } from "../core/types.ts";

export interface Episode {
  trajectory: Trajectory;
  advantage: number;
}

/** The episodes of one task in the window, whatever harness or model made them. */
export interface Group {
  id: string;
  episodes: Episode[];
}

export function spansHarnesses({ episodes }: Group): boolean {
  return new Set(episodes.map(({ trajectory }) => trajectory.harnessVersion)).size > 1;
}

/** Up to `limit` groups whose rewards differ, those with the most recent episodes first. */
export async function readGroups(buffer: ReplayBuffer, limit: number): Promise<Group[]> {
  const rows = await buffer.query<{ group_id: string; trajectory_id: string; advantage: number }>(
    `WITH chosen AS (
       SELECT group_id FROM advantages GROUP BY group_id HAVING bool_or(advantage <> 0)
       ORDER BY max(cycle) DESC, md5(group_id || max(cycle)) LIMIT $limit)
     SELECT group_id, trajectory_id, advantage FROM advantages JOIN chosen USING (group_id)
     ORDER BY group_id, trajectory_id`,
    { limit },
  );
  const trajectories = await buffer.read("id IN (SELECT unnest($ids))", {
    ids: rows.map((row) => row.trajectory_id),
  });
  const byId = new Map(trajectories.map((trajectory) => [trajectory.id, trajectory]));
  const groups = new Map<string, Group>();
  for (const { group_id: id, trajectory_id, advantage } of rows) {
    if (!groups.has(id)) groups.set(id, { id, episodes: [] });
    groups.get(id)?.episodes.push({ trajectory: byId.get(trajectory_id) as Trajectory, advantage });
  }
  return [...groups.values()];
}
