/** What a campaign may improve: both parts of the agent, one of them, or neither. */
export const MODES = ["co-evolve", "harness-only", "model-only", "frozen"] as const;
