# Two of reasoning-gym's generators, through the bridge. Needs `pip install reasoning-gym==0.1.25`.
tasks:
  command:
    - python3
    - -m
    - coevo_reasoning_gym
    - chain_sum max_terms=2 max_digits=2
    - products max_terms=2 max_digits=2
    - --size=250
    - --seed=0
harness: ./harness
policy: { provider: embedded, model: HuggingFaceTB/SmolLM2-135M-Instruct }
cycles: 4
rollout: { maxTokens: 24, maxTurns: 1 }
collect: { tasks: 24 }
train: { groups: 16 }
