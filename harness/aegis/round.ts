/** What a round of evolution is given. Nothing in it reaches a validation or test task. */

import type { ReplayBuffer } from "../../buffer/buffer.ts";
import type { Trajectory } from "../../core/types.ts";
import type { Model } from "../../models/model.ts";
import type { Environment } from "../../tasks/environment.ts";
import type { AgentSettings } from "../command/settings.ts";
import type { Ruling } from "../gate/gate.ts";
import type { Proposal } from "../gate/trial.ts";
import type { Harness } from "../harness.ts";
import type { Digest } from "./digest.ts";
import type { PastEdit } from "./history.ts";
import type { EvolveSettings } from "./settings.ts";

export interface Round {
  buffer: ReplayBuffer;
  cycle: number;
  /** Sets the meta-agent's sampling seeds. */
  campaignSeed: number;
  /** The harness, or the variant, to edit. */
  parent: Harness;
  /** Its scored episodes of this cycle's train batch. */
  batch: Trajectory[];
  /** The variants that the campaign began with; usually one. */
  seed: Harness[];
  /** It lists only the train tasks. */
  environment: Environment;
  /** The models that sub-agents and routes may use. */
  modelNames: string[];
  /** The user's own program, if it runs in place of our loop. */
  agent?: AgentSettings;
  settings: EvolveSettings;
  metaModel: Model | null;
  /** Values that must reach no meta-agent and no file. */
  secrets: string[];
  /** Only rulings come back, never a validation episode. */
  gate(proposals: Proposal[]): Promise<Ruling[]>;
}

/** A round, with what it has read from the buffer. */
export interface Study extends Round {
  digest: Digest;
  past: PastEdit[];
}
