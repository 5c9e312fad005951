"""Prints, for each ALFWorld game that is named, the plan of the package's planner expert: one JSON list a line."""

import json
import sys

import textworld
from alfworld.agents.environment.alfred_tw_env import AlfredDemangler, AlfredExpert
from textworld.envs import PddlEnv

expert = AlfredExpert(AlfredDemangler(PddlEnv(textworld.EnvInfos(won=True, admissible_commands=True))), "planner")
for path in sys.argv[1:]:
    expert.load(path)
    print(json.dumps(expert.reset()["extra.expert_plan"]), flush=True)
