/** The tools that an agent is offered: the task's, and the harness's own tools, skills and sub-agents. */
import type { ToolSpec } from "../core/types.ts";
import type { ToolResult } from "../tasks/environment.ts";
import { type SubAgent, specOf } from "./components.ts";
import type { Harness } from "./harness.ts";
import { runTool } from "./sandbox/code.ts";

/** What the harness's tools need of the agent that calls them. */
export interface Host {
  /** Calls one of the task's tools, past the processors that guard them. Null once the episode has ended. */
  callTask(name: string, args: unknown): Promise<ToolResult | null>;
  delegate(agent: SubAgent, task: string): Promise<ToolResult>;
  fired(component: string, how: string): void;
}

export interface Tool {
  spec: ToolSpec;
  /** Missing for a tool that the task runs. */
  run?(args: Record<string, unknown>, host: Host): ToolResult | Promise<ToolResult>;
}

function oneArgument(name: string, description: string, key: string, values?: string[]): ToolSpec {
  const properties = { [key]: { type: "string", ...(values && { enum: values }) } };
  return { name, description, parameters: { properties, required: [key] } };
}

function ownTools({ tools }: Harness, taskTools: ToolSpec[]): Tool[] {
  return tools.flatMap((tool): Tool[] => {
    const { name, code } = tool;
    const original = taskTools.find((spec) => spec.name === name);
    if (code === undefined) return original ? [{ spec: specOf(tool, original) }] : [];
    const run: Tool["run"] = (args, host) => {
      host.fired(`tools/${name}`, "call");
      return runTool(`tools/${name}.ts`, code, args, host.callTask);
    };
    return [{ spec: specOf(tool, original), run }];
  });
}

function skillTool(harness: Harness): Tool[] {
  const skills = harness.skills.filter(({ when }) => !when);
  if (skills.length === 0) return [];
  const list = skills.map(({ name, description }) => `${name} (${description})`).join("; ");
  const run: Tool["run"] = (args, host) => {
    const skill = skills.find(({ name }) => name === args.name);
    if (!skill) return { text: `There is no such skill. There are: ${list}`, error: true };
    host.fired(`skills/${skill.name}`, "load");
    return { text: skill.text };
  };
  const names = skills.map(({ name }) => name);
  return [{ spec: oneArgument("skill", `read the instructions for one of: ${list}`, "name", names), run }];
}

function agentTool(agent: SubAgent): Tool {
  return {
    spec: oneArgument(agent.name, agent.description, "task"),
    run({ task }, host) {
      if (typeof task !== "string" || !task) return { text: "Give the task, as text.", error: true };
      host.fired(`agents/${agent.name}`, "call");
      return host.delegate(agent, task);
    },
  };
}

/** By name, with the task's tools in their own order. A sub-agent can neither finish the task nor delegate. */
export function toolkitOf(
  harness: Harness,
  taskTools: ToolSpec[],
  agent: SubAgent | null,
): Map<string, Tool> {
  const tools: Tool[] = [
    ...taskTools.map((spec) => ({ spec })),
    ...ownTools(harness, taskTools),
    ...[...skillTool(harness), ...(agent ? [] : harness.agents.map(agentTool))].filter(
      ({ spec }) => !taskTools.some(({ name }) => name === spec.name),
    ),
  ];
  const allowed = tools.filter(
    ({ spec }) => !agent || (!spec.final && (agent.tools?.includes(spec.name) ?? true)),
  );
  return new Map(allowed.map((tool) => [tool.spec.name, tool]));
}
