"""Prints, for each ALFWorld game that is named, the plan of the package's planner expert: one JSON list a line."""

import functools
import json
import sys

import fast_downward
import textworld
from alfworld.agents.environment.alfred_tw_env import AlfredDemangler, AlfredExpert
from textworld.envs import PddlEnv

# Loading and resetting translate the same game.
fast_downward.pddl2sas = functools.lru_cache(2)(fast_downward.pddl2sas)
expert = AlfredExpert(AlfredDemangler(PddlEnv(textworld.EnvInfos(won=True, admissible_commands=True))), "planner")
for path in sys.argv[1:]:
    expert.load(path)
    print(json.dumps(expert.reset()["extra.expert_plan"]), flush=True)
