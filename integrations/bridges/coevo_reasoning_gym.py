"""reasoning-gym's generators as coevo tasks, scored by the generators themselves."""

import argparse
import hashlib
import json
from importlib.metadata import version
from typing import Any

import reasoning_gym
from coevo_env import Episode, Json, serve
from reasoning_gym.utils import extract_answer

# A generator seeds item i with seed + i, so seeds that lie close together would share most of their items.
SEED_STRIDE = 1_000_000


class Question(Episode):
    def __init__(self, dataset: Any, entry: Json) -> None:
        self.dataset, self.entry = dataset, entry

    def verify(self, answer: str | None) -> Json:
        given = (extract_answer(answer) or answer.strip()) if answer else None
        reward = float(self.dataset.score_answer(given, self.entry)) if given else 0.0
        expected = self.entry["answer"]
        return {"reward": reward, "expected": None if expected is None else str(expected)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("generators", nargs="+", help="a name, then its settings: 'chain_sum max_terms=2'")
    parser.add_argument("--size", type=int, default=500, help="items per generator, before repeats are dropped")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    release = version("reasoning-gym")
    tasks: list[Json] = []
    questions: dict[str, Question] = {}
    for generator in options.generators:
        name, *pairs = generator.split()
        settings = {key: json.loads(value) for key, _, value in (pair.partition("=") for pair in pairs)}
        dataset = reasoning_gym.create_dataset(name, size=options.size, seed=options.seed * SEED_STRIDE, **settings)
        for entry in dataset:
            prompt = entry["question"].strip()
            key = f"{name}-{hashlib.sha256(prompt.encode()).hexdigest()[:12]}"
            if key not in questions:
                questions[key] = Question(dataset, entry)
                tasks.append({"id": key, "prompt": prompt, "version": f"{release} {generator} {entry['answer']}"})
    serve(tasks, questions.__getitem__)


if __name__ == "__main__":
    main()
