/** Appends until it is killed, and prints the ids of each batch once they are stored. Usage: DIR FIRST */
import { writeSync } from "node:fs";
import { ReplayBuffer } from "../../buffer/buffer.ts";
import { episodeOf } from "./samples.ts";

const buffer = await ReplayBuffer.open(process.argv[2]);
for (let next = Number(process.argv[3]); ; ) {
  const ids = Array.from({ length: 1 + (next % 3) }, () => `${next++}`);
  await buffer.append(ids.map((id) => episodeOf(id, 3)));
  writeSync(1, `${ids.join(" ")}\n`);
}
