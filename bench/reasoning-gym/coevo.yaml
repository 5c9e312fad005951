# Three of reasoning-gym's generators, through the bridge. Needs `pip install reasoning-gym==0.1.25`.
tasks:
  command:
    - python3
    - -m
    - coevo_reasoning_gym
    - chain_sum max_terms=2 max_digits=2
    - gcd max_value=40
    - family_relationships max_family_size=4
    - --size=200
    - --seed=0
harness: ./harness
policy: { provider: embedded, model: HuggingFaceTB/SmolLM2-135M-Instruct }
cycles: 4
rollout: { maxTokens: 12, maxTurns: 1 }
collect: { tasks: 48 }
train: { groups: 48 }
