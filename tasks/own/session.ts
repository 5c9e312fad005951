/** One episode: its folder, its tools from every part, and its verdict. */
import type { Session } from "../environment.ts";
import type { Servers } from "../mcp/servers.ts";
import type { EpisodeContext, EpisodeDefinition, TaskFields } from "../module/define.ts";
import type { LoadedModule } from "../module/definition.ts";
import { within } from "../module/within.ts";
import { toolbox } from "../tools.ts";
import { type Verifier, verdictOf } from "../verifiers/verifier.ts";
import { type Attachment, attachmentTools } from "./attachment.ts";
import { openFolder } from "./folder.ts";

export interface Parts {
  timeout: number;
  verifier?: Verifier;
  module?: LoadedModule;
  servers?: Servers;
}

export async function startSession(
  { timeout, verifier, module, servers }: Parts,
  task: TaskFields,
  answer: string,
  attachment?: Attachment,
): Promise<Session> {
  const folder = openFolder(attachment);
  const remote = servers?.open(folder.path);
  const context: EpisodeContext = {
    get folder() {
      return folder.path();
    },
    async call(name, args = {}) {
      const tool = remote?.all.find(({ spec }) => spec.name === name);
      if (!tool) throw new Error(`No MCP server has a tool ${name}.`);
      return tool.run(args);
    },
  };
  let episode: EpisodeDefinition = {};
  async function close(): Promise<void> {
    try {
      await within(timeout, "close", episode.close?.());
    } finally {
      await remote?.close();
      await folder.remove();
    }
  }
  try {
    if (module) {
      // A copy, so that what an episode does to its task does not reach the next.
      episode =
        (await within(timeout, "start", module.definition.start(structuredClone(task), context))) ?? {};
      if (Boolean(episode.verify) === Boolean(verifier))
        throw new Error(
          "Either the module's start returns verify, or the config has tasks.verifier: give one.",
        );
    }
    const local = [...(episode.tools ?? []), ...(attachment ? attachmentTools(attachment) : [])];
    const { tools, call } = toolbox([...local, ...(remote?.offered ?? [])]);
    const names = new Set<string>();
    const twice = tools.find(({ name }, i) => names.add(name).size <= i);
    if (twice) throw new Error(`Two tools are named ${twice.name}.`);
    return {
      prompt: episode.prompt,
      tools,
      call: (name, args) =>
        local.some(({ spec }) => spec.name === name)
          ? within(timeout, name, call(name, args))
          : call(name, args),
      verify: async (reply) =>
        verifier
          ? verifier.verify(reply, { answer, task, context })
          : verdictOf(
              await within(timeout, "verify", episode.verify?.(reply)),
              module?.definition.rewardRange,
            ),
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}
