# The smallest config. Give it eight intents of CLINC150 with --set tasks.file=PATH.
tasks: { file: requests.csv, verifier: exact }
harness: ./harness
policy: { provider: embedded, model: HuggingFaceTB/SmolLM2-135M-Instruct }
cycles: 6
