"""Runs the gepa package, with its default settings, on simulated worlds that campaigns.ts describes.

Reads a JSON list of runs on stdin, and prints the edits that each ends with, its score and its calls.
"""

import json
import random
import sys
from typing import Any

import gepa
from gepa.core.adapter import EvaluationBatch


class Silent:
    def log(self, message: str) -> None:
        pass


class Simulation:
    """A candidate is a list of edit numbers; each edit maps a task's success rate linearly."""

    propose_new_texts = None

    def __init__(self, run: dict[str, Any]) -> None:
        self.run = run
        self.random = random.Random(run["seed"])
        self.calls = 0
        self.proposed = 0

    def evaluate(self, batch: list[Any], candidate: dict[str, str], capture_traces: bool = False) -> Any:
        self.calls += len(batch)
        scores = []
        for task in batch:
            rate = task["rate"]
            for edit in candidate["edits"].split():
                at_zero, at_one = task["edits"][int(edit)]
                rate = at_zero + (at_one - at_zero) * rate
            scores.append(float(self.random.random() < rate))
        return EvaluationBatch(outputs=scores, scores=scores, trajectories=scores if capture_traces else None)

    def make_reflective_dataset(self, candidate: Any, eval_batch: Any, components_to_update: Any) -> Any:
        return {"edits": [{"score": score} for score in eval_batch.scores]}

    def propose(self, candidate: dict[str, str], *_: Any, **__: Any) -> dict[str, str]:
        self.proposed += 1
        return {"edits": f"{candidate['edits']} {self.proposed - 1}"}

    def spent(self, gepa_state: Any) -> bool:
        return bool(self.proposed >= self.run["proposals"] or self.calls >= self.run["budget"])


def optimise(run: dict[str, Any]) -> dict[str, Any]:
    simulation: Any = Simulation(run)
    result: Any = gepa.optimize(
        seed_candidate={"edits": ""},
        trainset=run["train"],
        valset=run["validation"],
        adapter=simulation,
        custom_candidate_proposer=simulation.propose,
        stop_callbacks=simulation.spent,
        logger=Silent(),
        seed=run["seed"],
    )
    return {
        "edits": [int(edit) for edit in result.best_candidate["edits"].split()],
        "reported": result.val_aggregate_scores[result.best_idx],
        "calls": simulation.calls,
    }


if __name__ == "__main__":
    print(json.dumps([optimise(run) for run in json.load(sys.stdin)]))
