# Self-Harness (arXiv 2606.09498): the policy is its own meta-agent, and proposes several small edits.
# One ships when neither the train nor the validation score falls, and one of them rises.
# The tasks are the bundled suite; put your own in their place.
tasks: { suite: errands }
harness: ./harnesses/errands
policy: { provider: openai, baseUrl: http://127.0.0.1:8000/v1, model: Qwen/Qwen3.5-9B }
mode: harness-only
cycles: 10
collect: { tasks: 64, samples: 2 }
evolve: { agent: policy, candidates: 4, lookups: 0, maxEditCharacters: 2000 }
gate: { rule: two-splits }
