/** The built-in processors. To add one, write its file and list it here. */
import type { Processor } from "../hooks.ts";
import { breakLoops } from "./break-loops.ts";
import { constrainAnswer } from "./constrain-answer.ts";
import { constrainCalls } from "./constrain-calls.ts";
import { demonstrations } from "./demonstrations.ts";
import { lessons } from "./lessons.ts";
import { repairAnswer } from "./repair-answer.ts";
import { repairCalls } from "./repair-calls.ts";
import { restateTask } from "./restate-task.ts";
import { trimContext } from "./trim-context.ts";

export const PROCESSORS: Processor[] = [
  breakLoops,
  constrainAnswer,
  constrainCalls,
  demonstrations,
  lessons,
  repairAnswer,
  repairCalls,
  restateTask,
  trimContext,
];
