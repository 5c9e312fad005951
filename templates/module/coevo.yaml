# yaml-language-server: $schema=./coevo.schema.json
tasks:
  file: tasks.csv # each row is a task, and the module gets all its columns
  module: environment.ts # the tools and the verifier
harness: ./harness
policy: { provider: embedded, model: HuggingFaceTB/SmolLM2-135M-Instruct }
cycles: 3
rollout: { maxTokens: 32, maxTurns: 2 }
collect: { tasks: 48, samples: 4 }
