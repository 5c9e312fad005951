# A real model runs all four stages, and the embedded model is the policy. run.sh serves the meta-agent.
tasks: { suite: errands, seed: 0, validation: 48, test: 48 }
harness: ../../configs/harnesses/errands
policy: { provider: embedded, model: HuggingFaceTB/SmolLM2-135M-Instruct }
mode: harness-only
cycles: 1
seed: 0
rollout: { maxTokens: 24, maxTurns: 4 }
collect: { tasks: 8, samples: 4 }
evolve:
  agent: { provider: openai, baseUrl: http://127.0.0.1:11434/v1, model: smollm3, concurrency: 1 }
  candidates: 2
  tasks: 2
  lookups: 1
  evidenceTokens: 1200
  maxTokens: 700
  temperature: 0.6
