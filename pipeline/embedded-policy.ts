/** The embedded model as a policy. Its versions are PEFT adapter folders under `models/`. */
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { writeFolder } from "../core/files.ts";
import { seedOf } from "../core/random.ts";
import type { Group } from "../grpo/groups.ts";
import { type Checkpoint, train } from "../grpo/trainer.ts";
import { adapterFiles, freshAdapter, readAdapter } from "../models/embedded/adapter.ts";
import { EmbeddedModel } from "../models/embedded/embedded.ts";
import { encodeSafetensors, readSafetensors } from "../models/embedded/safetensors.ts";
import { identityOf } from "../models/model.ts";
import type { Config } from "./config.ts";
import type { Listener } from "./events.ts";
import { BASE, type Policy } from "./policy.ts";
import { secretsOf } from "./roles.ts";

const OPTIMIZER = "optimizer.safetensors";

export async function embeddedPolicy(config: Config, dir: string, emit: Listener): Promise<Policy> {
  const model = await EmbeddedModel.load(config.policy.model, {
    ...(config.policy.provider === "embedded" && config.policy),
    onDownload: (file, bytes, total) => emit({ type: "download", file, bytes, total }),
  });
  const { architecture } = model.base;
  const folderOf = (version: string): string => join(dir, "models", version);

  async function checkpointOf(version: string): Promise<Checkpoint> {
    if (version === BASE) {
      const adapter = freshAdapter(architecture, config.train.rank, config.train.layers, config.seed);
      return { version, adapter, optimizer: new Map() };
    }
    const adapter = await readAdapter(folderOf(version), architecture);
    const saved = join(folderOf(version), OPTIMIZER);
    return { version, adapter, optimizer: existsSync(saved) ? await readSafetensors(saved) : new Map() };
  }

  return {
    tokenizer: identityOf(model.name),
    serve: async (version) =>
      model.serve(version, version === BASE ? null : await readAdapter(folderOf(version), architecture)),
    async update(parent: string, groups: Group[], cycle: number) {
      const { command } = config.train;
      const seed = seedOf(config.seed, cycle);
      if (command) {
        // Both trainers start from the same adapter, so their updates can be compared.
        const start = async () => adapterFiles((await checkpointOf(BASE)).adapter, model.name, architecture);
        if (parent === BASE) await writeFolder(folderOf(BASE), await start());
        const { trainByCommand } = await import("../grpo/command.ts");
        const reach = { compile: model.tokenizer.compile.bind(model.tokenizer) };
        const settings = { ...config.train, command };
        return trainByCommand({
          model: model.name,
          parent,
          parentFolder: folderOf(parent),
          groups,
          reach,
          settings,
          cycle,
          seed,
          dir,
          secrets: secretsOf(config),
        });
      }
      const checkpoint = await checkpointOf(parent);
      const settings = { ...config.train, cycle, seed };
      const report = await train(model, checkpoint, groups, settings, (done, total) =>
        emit({ type: "progress", cycle, activity: "train", done, total }),
      );
      const files = adapterFiles(checkpoint.adapter, model.name, architecture);
      const hash = createHash("sha256").update(files["adapter_model.safetensors"]).digest("hex");
      const version = `m-${hash.slice(0, 10)}`;
      await writeFolder(folderOf(version), {
        ...files,
        [OPTIMIZER]: encodeSafetensors(checkpoint.optimizer),
      });
      return { version, report };
    },
  };
}
