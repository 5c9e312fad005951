# coevo starts the command once per episode. Put your own agent and tasks in place of these.
agent: { command: [node, ./agent.mjs] }
tasks: { suite: errands } # or { file: tasks.csv, verifier: exact }
harness: ./harness
policy: { provider: embedded, model: HuggingFaceTB/SmolLM2-135M-Instruct }
cycles: 3
rollout: { maxTokens: 24, maxTurns: 4 }
collect: { tasks: 48, samples: 4 }
