/** The library. Everything that the command line does is one call here. Model runtimes and clients load on first use. */

// Campaigns

export { type RunOptions, runCampaign, trainCampaign } from "./pipeline/campaign.ts";
export { type CompareOptions, compare } from "./pipeline/compare/compare.ts";
export { type Comparison, readComparison } from "./pipeline/compare/summary.ts";
export { Config, loadConfig } from "./pipeline/config.ts";
export { dryRun, type Plan } from "./pipeline/dry-run.ts";
export { type EvalOptions, type Evaluation, evaluate } from "./pipeline/evaluate.ts";
export type { CampaignEvent } from "./pipeline/events.ts";
export { runWorker } from "./pipeline/executor.ts";
export {
  approveHarness,
  diffHarness,
  exportHarness,
  findHarness,
  harnessLog,
  rollBackHarness,
} from "./pipeline/harnesses.ts";
export { configSchema, initCampaign } from "./pipeline/init.ts";
export type { Policy } from "./pipeline/policy.ts";
export type { WorkerOptions } from "./pipeline/queue/worker.ts";
export { type ReportOptions, type ReportResult, writeReport } from "./pipeline/report/report.ts";
export { startViewer, type Viewer, type ViewOptions } from "./pipeline/report/view.ts";
export { checkCampaign } from "./pipeline/run/inputs.ts";
export type { Notice } from "./pipeline/run/notices.ts";
export { type ScheduleOptions, scheduleCampaign } from "./pipeline/schedule/schedule.ts";
export { type CampaignStatus, campaignStatus } from "./pipeline/status.ts";

// The buffer

export { ReplayBuffer } from "./buffer/buffer.ts";
export type { ImportOptions, ImportResult } from "./buffer/import/import.ts";
export type { ExportManifest, ExportOptions } from "./grpo/export/export.ts";
export { exportBatch } from "./pipeline/export.ts";
export { importTrajectories } from "./pipeline/import.ts";

// Your own tasks, tools and verifiers

export { z } from "zod";
export { checkEnvironment } from "./tasks/check.ts";
export {
  type Environment,
  EnvironmentDown,
  type Session,
  type Task,
  type ToolResult,
  type Verdict,
} from "./tasks/environment.ts";
export * from "./tasks/module/define.ts";
export { loadTasks, TaskSettings } from "./tasks/sources.ts";
export { final, type Tool, tool, toolbox } from "./tasks/tools.ts";

// Your own processors and tools

export {
  defineProcessor,
  type Episode,
  type Events,
  type Handlers,
  Interrupt,
  type Processor,
} from "./harness/hooks.ts";
export { registerProcessor } from "./harness/processors/index.ts";
export type { ToolCode } from "./harness/sandbox/code.ts";

// A harness in your own program

export { type AgentOptions, type AgentResult, runAgent } from "./harness/agent.ts";
export { type HarnessSet, readHarnessSet } from "./harness/variants.ts";
export { loadModel, type ModelSettings } from "./models/load.ts";
export {
  ContextOverflow,
  type Model,
  type ModelReply,
  type ModelRequest,
  RequestRefused,
} from "./models/model.ts";

// Errors and records

export { BudgetSpent, InputError, Stopped } from "./core/errors.ts";
export type * from "./core/types.ts";
