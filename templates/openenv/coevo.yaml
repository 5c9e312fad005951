# yaml-language-server: $schema=./coevo.schema.json
# Tasks from an OpenEnv server. To start this folder's: pip install openenv && python server.py
tasks:
  openenv: http://127.0.0.1:8000
  resets: 300 # one task for each of the seeds 0 to 299
  concurrency: 64 # at most the server's max_concurrent_envs
harness: ./harness
policy: { provider: embedded, model: HuggingFaceTB/SmolLM2-135M-Instruct }
cycles: 3
rollout: { maxTokens: 24, maxTurns: 3 }
