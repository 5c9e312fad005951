# yaml-language-server: $schema=./coevo.schema.json
# Tasks from a program of your own, in any language. The protocol is in docs/environments.md.
tasks: { command: [node, ./environment.mjs] }
harness: ./harness
policy: { provider: embedded, model: HuggingFaceTB/SmolLM2-135M-Instruct }
cycles: 3
rollout: { maxTokens: 24, maxTurns: 3 }
