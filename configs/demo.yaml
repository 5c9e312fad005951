# The bundled campaign: multi-turn tool tasks, on a 135M chat model that runs inside Node.
tasks: { suite: errands, seed: 0 }
harness: ./harnesses/errands
policy: { provider: embedded, model: HuggingFaceTB/SmolLM2-135M-Instruct }
cycles: 6
rollout: { maxTokens: 24, maxTurns: 4 }
collect: { tasks: 96 }
train: { window: 2, groups: 96 }
measure: { every: 2 }
