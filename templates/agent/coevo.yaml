# yaml-language-server: $schema=./coevo.schema.json
agent: { command: [node, ./agent.mjs] } # started once per episode; put your own in its place
tasks: { file: requests.csv, verifier: exact } # columns: prompt, answer; optional id, split
harness: ./harness
policy: { provider: embedded, model: HuggingFaceTB/SmolLM2-135M-Instruct }
cycles: 3
rollout: { maxTokens: 16 }
collect: { tasks: 48, samples: 4 }
