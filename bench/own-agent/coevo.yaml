# The routing campaign, with an agent on OpenAI's SDK in place of our loop.
# Give it eight intents of CLINC150 with --set tasks.file=PATH.
tasks: { file: requests.csv, verifier: exact }
harness: ./harness
agent: { command: [node, --liftoff-only, ./agent.mjs] } # the flag only shortens its start
policy: { provider: embedded, model: HuggingFaceTB/SmolLM2-135M-Instruct }
cycles: 2
collect: { tasks: 64, samples: 4 }
