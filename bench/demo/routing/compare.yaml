# The routing campaign, sized for a comparison. Give it eight intents of CLINC150 with --set tasks.file=PATH.
tasks: { file: requests.csv, verifier: exact }
harness: ./harness
policy: { provider: embedded, model: HuggingFaceTB/SmolLM2-135M-Instruct }
cycles: 4
rollout: { maxTokens: 5 } # the longest answer has 2 tokens
train: { groups: 32 }
collect: { samples: 4 }
measure: { every: 2 }
