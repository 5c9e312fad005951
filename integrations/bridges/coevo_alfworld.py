"""ALFWorld's text games as coevo tasks. A win scores 1."""

import argparse
import functools
import hashlib
import json
import re
from pathlib import Path
from typing import Any

import fast_downward
import textworld
from alfworld.agents.environment.alfred_tw_env import AlfredDemangler
from coevo_env import Episode, Json, serve, text_tool
from textworld.envs import PddlEnv

SPLITS = {"train": "train", "valid_seen": "validation", "valid_unseen": "test"}
# Each engine loads a copy of the planner's library that is never freed, so engines are few and used again.
ENGINES = 16
idle: list[Any] = []

# TextWorld translates a game four times for each episode, twice for a planner that is not used here. Once will do.
translate = functools.lru_cache(ENGINES)(fast_downward.pddl2sas)
fast_downward.pddl2sas = lambda domain, problem, **_: translate(domain, problem)


class Game(Episode):
    tools = (text_tool("act", "do one of the listed commands", "command"),)

    def __init__(self, path: Path) -> None:
        infos = textworld.EnvInfos(won=True, admissible_commands=True)
        self.engine = idle.pop() if idle else AlfredDemangler(PddlEnv(infos))
        self.engine.load(str(path))
        self.state = self.engine.reset()
        self.prompt = self.view()

    def view(self) -> str:
        return f"{self.state.feedback.strip()}\nCommands: {'; '.join(self.state['admissible_commands'])}"

    def call(self, name: str, arguments: Json) -> Json:
        command = str(arguments["command"]).strip()
        known = command in self.state["admissible_commands"]
        self.state, _, done = self.engine.step(command)
        return {"text": self.view(), "error": not known, "done": done}

    def verify(self, answer: str | None) -> Json:
        return {"reward": int(self.state["won"])}

    def close(self) -> None:
        idle.append(self.engine)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds train, valid_seen and valid_unseen, like json_2.1.1")
    root: Path = parser.parse_args().folder
    tasks: list[Json] = []
    for folder, split in SPLITS.items():
        for path in sorted((root / folder).glob("*/*/game.tw-pddl")):
            data = path.read_bytes()
            game, key = json.loads(data), path.parent.relative_to(root).as_posix()
            # ALFWorld's own loader leaves these out.
            if "movable" in key or "Sliced" in key or not game.get("solvable"):
                continue
            # Games in different rooms share goals, so the goal alone would not tell tasks apart.
            goal = "".join(re.findall(r'Your task is to: [^"]*', game["grammar"]))
            version = hashlib.sha256(data).hexdigest()
            tasks.append({"id": key, "prompt": f"{goal} ({path.parent.name})", "split": split, "version": version})
    if not tasks:
        parser.error(f"{root} has no solvable game under {', '.join(SPLITS)}")
    serve(tasks, lambda key: Game(root / key / "game.tw-pddl"), concurrency=ENGINES)


if __name__ == "__main__":
    main()
