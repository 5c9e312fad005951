/** Makes a small comparison in DIR for the notebooks to run on: the starter campaign, on a tiny random model. */
import { join } from "node:path";
import { writeFolder } from "../../core/files.ts";
import { compare } from "../../pipeline/compare/compare.ts";
import { initCampaign } from "../../pipeline/init.ts";
import { tinyFiles } from "../../tests/support/tiny-model.ts";

const root = process.argv[2];
await initCampaign(root);
await writeFolder(join(root, "tiny"), tinyFiles());
await compare(join(root, "coevo.yaml"), {
  dir: join(root, "comparison"),
  modes: ["co-evolve", "harness-only"],
  seeds: 2,
  set: ["policy.model=./tiny", "cycles=2", "rollout.maxTokens=12", "collect.samples=2"],
});
