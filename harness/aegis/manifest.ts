/** What an edit says of itself, whoever made it, and what follows from its real diff. */
import type { Trajectory } from "../../core/types.ts";
import { componentOf, type Kind, kindOf, SYSTEM } from "../components.ts";
import type { Proposal } from "../gate/trial.ts";
import { changedPaths, type Files, type Harness } from "../harness.ts";
import type { Risk } from "./settings.ts";

export interface Manifest {
  kind: Kind;
  rootCause: string;
  /** Where the failure shows. */
  evidence: { trajectory: string; turn: number }[];
  files: string[];
  /** Train tasks that it should fix, and those that pass now and could break. */
  fixes: string[];
  risks: string[];
  /** The component that must show among an episode's effects if the edit fired. */
  signature: string;
  /** Tells the built-in evolver's edits of one file apart. */
  name?: string;
}

/** The name under which an edit is recorded, and its misses are counted. */
export const editName = ({ name, signature }: Manifest): string => name ?? signature;

/** An edit as it was handed in: all the files of the new harness. */
export interface Draft {
  files: Files;
  manifest: Manifest;
}

export interface Accepted {
  harness: Harness;
  manifest: Manifest;
  objection: null;
}

/** It keeps as much of the edit as could be read. */
export interface Refused extends Partial<Draft> {
  harness?: Harness;
  objection: string;
}

export type Candidate = Accepted | Refused;

export const isAccepted = (candidate: Candidate): candidate is Accepted => candidate.objection === null;

/** Code is high. What changes the control flow or takes a component away is medium. Words are low. */
export function riskOf(parent: Harness, { files }: Harness): Risk {
  const changed = changedPaths(parent.files, files);
  if (changed.some((path) => path.endsWith(".ts"))) return "high";
  const steers = (path: string): boolean => ["processor", "sub-agent"].includes(kindOf(path));
  return changed.some((path) => steers(path) || !(path in files)) ? "medium" : "low";
}

/** `batch` is the parent's episodes. A removal fires on the tasks where the component used to. */
export function proposalOf({ harness, manifest }: Accepted, batch: Trajectory[]): Proposal {
  const { signature, fixes } = manifest;
  const shows = ({ effects }: Trajectory): boolean =>
    effects.some(({ processor }) => processor === signature);
  const isRemoved = !Object.keys(harness.files).some((path) => componentOf(path) === signature);
  const showed = new Set(batch.filter(shows).map(({ taskId }) => taskId));
  function fired(trajectory: Trajectory): boolean {
    if (signature === SYSTEM) return trajectory.turns.length > 0;
    return isRemoved ? showed.has(trajectory.taskId) : shows(trajectory);
  }
  return { harness, fixes, fired };
}
