# yaml-language-server: $schema=./coevo.schema.json
tasks:
  file: tasks.csv
  verifier: numeric
  mcp:
    command: [node, ./server.mjs, ./stock.csv] # or url: http://127.0.0.1:3000/mcp
    shared: true # remove this if your tools keep state: each episode then gets a server of its own
harness: ./harness
policy: { provider: embedded, model: HuggingFaceTB/SmolLM2-135M-Instruct }
cycles: 3
rollout: { maxTokens: 32, maxTurns: 3 }
collect: { tasks: 48, samples: 4 }
