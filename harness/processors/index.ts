/** The built-in processors. To add one, write its file and list it here. */
import type { Processor } from "../hooks.ts";
import { breakLoops } from "./break-loops.ts";
import { compactHistory } from "./compact-history.ts";
import { constrainAnswer } from "./constrain-answer.ts";
import { constrainCalls } from "./constrain-calls.ts";
import { demonstrations } from "./demonstrations.ts";
import { filterTools } from "./filter-tools.ts";
import { guardTools } from "./guard-tools.ts";
import { lessons } from "./lessons.ts";
import { limitCost } from "./limit-cost.ts";
import { maskCutOff } from "./mask-cut-off.ts";
import { repairAnswer } from "./repair-answer.ts";
import { repairArguments } from "./repair-arguments.ts";
import { repairCalls } from "./repair-calls.ts";
import { restateTask } from "./restate-task.ts";
import { retrieveMemory } from "./retrieve-memory.ts";
import { routeModel } from "./route-model.ts";
import { trimContext } from "./trim-context.ts";
import { verifyBeforeFinish } from "./verify-before-finish.ts";
import { watch } from "./watch.ts";

export const PROCESSORS: Processor[] = [
  breakLoops,
  compactHistory,
  constrainAnswer,
  constrainCalls,
  demonstrations,
  filterTools,
  guardTools,
  lessons,
  limitCost,
  maskCutOff,
  repairAnswer,
  repairArguments,
  repairCalls,
  restateTask,
  retrieveMemory,
  routeModel,
  trimContext,
  verifyBeforeFinish,
  watch,
];

/** Lets harnesses name a processor of your own program, as `processors/NAME.yaml`. It runs outside the sandbox. */
export function registerProcessor(processor: Processor): void {
  if (PROCESSORS.some(({ name }) => name === processor.name)) {
    throw new Error(`A processor is already named ${processor.name}.`);
  }
  PROCESSORS.push(processor);
}
