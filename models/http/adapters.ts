/** Loads LoRA adapters into a running vLLM or SGLang server. */
import { InputError } from "../../core/errors.ts";
import { clientOf, Models } from "./client.ts";
import { callerOf } from "./limits.ts";
import { type Endpoint, keyOf, urlOf } from "./settings.ts";

export interface Adapters {
  /** Whether the server's model list has this name. */
  lists(name: string): Promise<boolean>;
  /** Throws unless the server is of a kind that can load adapters. */
  check(): Promise<unknown>;
  /** Loads the adapter unless it is there, and gives the settings that reach it. `folder` is read by the server. */
  load(name: string, folder: string): Promise<Endpoint>;
  /** The settings that reach a model or an adapter that the server has already. */
  reach(name: string): Promise<Endpoint>;
}

/** A cycle needs the served model, the best one and the new one. */
const KEPT = 3;

export function adaptersOf(endpoint: Endpoint): Adapters {
  const key = keyOf(endpoint);
  const [client, call] = [clientOf(endpoint, key), callerOf(endpoint, key)];
  const models = async () =>
    Models.safeParse(await call((signal) => client("models", signal))).data?.data ?? [];
  const lists = async (name: string): Promise<boolean> => (await models()).some(({ id }) => id === name);
  /** The least recently used first. */
  const used = new Set<string>();

  async function check(): Promise<"vllm" | "sglang"> {
    const kind = (await models())[0]?.owned_by;
    if (kind === "vllm" || kind === "sglang") return kind;
    throw new InputError(
      `${urlOf(endpoint)} is not vLLM or SGLang, so it needs train.command.reload to take new weights.`,
    );
  }

  async function load(name: string, folder: string): Promise<Endpoint> {
    const kind = await check();
    const root = kind === "vllm" ? urlOf(endpoint) : urlOf(endpoint).replace(/\/v1$/, "");
    const post = (route: string, body: object): Promise<unknown> =>
      call((signal) => client(`${root}/${route}`, signal, body));
    used.delete(name);
    used.add(name);
    for (const old of [...used].slice(0, -KEPT)) {
      used.delete(old);
      if (await lists(old)) await post("unload_lora_adapter", { lora_name: old });
    }
    if (!(await lists(name))) {
      await post("load_lora_adapter", { lora_name: name, lora_path: folder }).catch((error) => {
        const flags =
          kind === "vllm" ? "--enable-lora and VLLM_ALLOW_RUNTIME_LORA_UPDATING=True" : "--enable-lora";
        throw new Error(
          `Cannot load ${name}: ${error.message}\nThe server needs ${flags}, and must be able to read ${folder}.`,
        );
      });
    }
    return addressed(name, kind === "sglang");
  }

  /** SGLang lists an adapter as a model, but would answer that name with the base model. */
  const addressed = (name: string, isSglangAdapter: boolean): Endpoint =>
    isSglangAdapter
      ? { ...endpoint, body: { ...endpoint.body, lora_path: name } }
      : { ...endpoint, model: name };

  async function reach(name: string): Promise<Endpoint> {
    const listed = await models();
    if (!listed.some(({ id }) => id === name))
      throw new Error(`${urlOf(endpoint)} does not list the model ${name}, so nothing is run in its name.`);
    return addressed(name, listed[0].owned_by === "sglang" && listed[0].id !== name);
  }

  return { lists, check, load, reach };
}
