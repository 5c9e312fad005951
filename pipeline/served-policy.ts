/** A served model as a policy that trains: the user's command makes checkpoints, and the server loads them. */

import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { InputError } from "../core/errors.ts";
import { runCommand } from "../core/process.ts";
import { seedOf } from "../core/random.ts";
import { type Order, trainByCommand } from "../grpo/command.ts";
import { adaptersOf } from "../models/http/adapters.ts";
import { connect } from "../models/http/connect.ts";
import type { Endpoint } from "../models/http/settings.ts";
import type { Model } from "../models/model.ts";
import { type Config, temperaturesOf } from "./config.ts";
import { BASE, type Policy } from "./policy.ts";
import { secretsOf } from "./roles.ts";

type Command = Order["settings"]["command"];

export async function servedPolicy(
  config: Config,
  endpoint: Endpoint,
  command: Command,
  dir: string,
): Promise<Policy> {
  const adapters = adaptersOf(endpoint);
  const temperatures = temperaturesOf(config);
  const folderOf = (version: string): string | null =>
    version === BASE ? null : join(dir, "models", version);
  const connected = new Map<string, Model>();

  /** Each version has a name of its own, so no cache of the server can mix two up. */
  async function serve(version: string): Promise<Model> {
    const [name, folder] = [version === BASE ? endpoint.model : version, folderOf(version)];
    if (command.reload && !(await adapters.lists(name))) {
      await mkdir(dir, { recursive: true });
      await runCommand(
        command.reload,
        { COEVO_NAME: name, COEVO_CHECKPOINT: folder ?? "" },
        command.timeout,
        join(dir, "trainer.log"),
        secretsOf(config),
      );
    }
    const target =
      folder && !command.reload ? await adapters.load(name, folder) : { ...endpoint, model: name };
    if ((folder || command.reload) && !(await adapters.lists(name))) {
      throw new Error(
        `The server does not list the model ${name} after loading it, so nothing is run in its name.`,
      );
    }
    const model = connected.get(version) ?? (await connect(target, { temperatures }));
    connected.set(version, model);
    return { ...model, version, tokenizer: model.tokenizer && endpoint.model };
  }

  const { tokenizer, generate } = await serve(BASE);
  const probe = {
    messages: [{ role: "user" as const, content: "Say OK." }],
    maxTokens: 4,
    seed: 0,
    constraint: null,
  };
  const { temperature } = config.rollout;
  if (!tokenizer || !(await generate({ ...probe, temperature })).logprobs) {
    throw new InputError(
      `mode: ${config.mode} trains the policy, but ${endpoint.model} gives no token ids with the log-probs of temperature ${temperature}.`,
    );
  }
  if (!command.reload) await adapters.check();
  return {
    tokenizer,
    serve,
    update: (parent, groups, cycle) =>
      trainByCommand({
        model: endpoint.model,
        parent,
        parentFolder: folderOf(parent),
        groups,
        reach: {},
        settings: { ...config.train, command },
        cycle,
        seed: seedOf(config.seed, cycle),
        dir,
        secrets: secretsOf(config),
      }),
  };
}
