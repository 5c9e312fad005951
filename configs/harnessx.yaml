# HarnessX (arXiv 2606.14249): a strong meta-agent runs all four stages, with up to four candidates a round,
# the seesaw rule, variants, and an end after three rounds in which nothing ships.
# The tasks are the bundled suite; put your own in their place. To train too, add train.command.
tasks: { suite: errands }
harness: ./harnesses/errands
policy: { provider: openai, baseUrl: http://127.0.0.1:8000/v1, model: Qwen/Qwen3.5-9B }
mode: harness-only
cycles: 10
collect: { tasks: 64, samples: 2 }
evolve:
  agent: { provider: anthropic, model: claude-opus-4-6 }
  candidates: 4
  patience: 3
  evidenceTokens: 10000
gate: { rule: seesaw, variants: 3 } # the literal seesaw rarely passes a noisy agent; the default rule does
train: { window: 4, clip: 0.2 }
