# Agentic Harness Engineering (arXiv 2604.25850): one edit a round to any of the seven kinds of component,
# made after drilling into layered evidence. It ships at once, and the next round rolls it back if it hurt.
# The tasks are the bundled suite; put your own in their place.
tasks: { suite: errands }
harness: ./harnesses/errands
policy: { provider: openai, baseUrl: http://127.0.0.1:8000/v1, model: Qwen/Qwen3.5-9B }
mode: harness-only
cycles: 10
collect: { tasks: 64, samples: 2 }
evolve:
  agent: { provider: anthropic, model: claude-opus-4-6 }
  candidates: 1
  tasks: 32
  lookups: 6
  evidenceTokens: 40000
  maxEditCharacters: 30000
  patience: 10
gate: { rule: ship-then-roll-back }
