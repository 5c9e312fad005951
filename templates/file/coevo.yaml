# yaml-language-server: $schema=./coevo.schema.json
tasks: { file: requests.csv, verifier: exact } # columns: prompt, answer; optional id, split
harness: ./harness
policy: { provider: embedded, model: HuggingFaceTB/SmolLM2-135M-Instruct }
cycles: 3
