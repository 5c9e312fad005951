# The bundled campaign: multi-turn tool tasks, on a 135M chat model that runs inside Node.
tasks: { suite: errands, seed: 0 }
harness: ./harnesses/errands
policy: { provider: embedded, model: HuggingFaceTB/SmolLM2-135M-Instruct }
cycles: 4
rollout: { maxTokens: 24, maxTurns: 4 }
train: { window: 2, layers: 18, learningRate: 1e-3 }
measure: { every: 2 }
