# yaml-language-server: $schema=./coevo.schema.json
# Harbor task folders, in Docker or else in bubblewrap. See docs/environments.md.
tasks: { harbor: ./tasks }
harness: ./harness
# Shell tasks need a larger model than this one: see docs/providers.md.
policy: { provider: embedded, model: HuggingFaceTB/SmolLM2-135M-Instruct }
# Three tasks can prove no gain. With your own in ./tasks, set harness-only or co-evolve.
mode: frozen
cycles: 1
