"""tau2-bench's solo tasks, in which the agent works a ticket with no simulated user, scored by its own evaluator."""

import argparse
import hashlib
from importlib.metadata import version
from pathlib import Path
from typing import Any

from coevo_env import Episode, Json, serve
from loguru import logger
from tau2.agent.llm_agent import LLMSoloAgent
from tau2.data_model.message import AssistantMessage, ToolCall
from tau2.data_model.simulation import SimulationRun, TerminationReason
from tau2.data_model.tasks import InitialState, Task
from tau2.evaluator.evaluator import EvaluationType, evaluate_simulation
from tau2.registry import registry
from tau2.utils import load_file

DONE = {"name": "done", "description": "Call this when the ticket is settled."}
# As in tau2's own runs, this many failed calls end an episode with no credit.
MAX_ERRORS = 10


class Ticket(Episode):
    def __init__(self, domain: str, task: Any) -> None:
        self.domain, self.task = domain, task.model_copy(deep=True)
        self.world = registry.get_env_constructor(domain)(solo_mode=True)
        initial = self.task.initial_state or InitialState()
        self.messages = list(initial.message_history or [])
        self.world.set_state(initial.initialization_data, initial.initialization_actions, self.messages)
        self.world.sync_tools()
        tools = self.world.get_tools() + (self.world.get_user_tools() if self.world.user_tools else [])
        self.tools = [*(tool.openai_schema["function"] for tool in tools), DONE]
        self.prompt = f"<policy>\n{self.world.get_policy()}\n</policy>\n<ticket>\n{task.ticket}\n</ticket>"
        self.errors, self.ending = 0, TerminationReason.MAX_STEPS

    def call(self, name: str, arguments: Json) -> Json:
        if name == "done":
            self.ending = TerminationReason.AGENT_STOP
            return {"text": "Done.", "done": True}
        call = ToolCall(id=f"call-{len(self.messages)}", name=name, arguments=arguments)
        response = self.world.get_response(call)
        self.messages += [AssistantMessage(role="assistant", tool_calls=[call]), response]
        self.errors += response.error
        if self.errors >= MAX_ERRORS:
            self.ending = TerminationReason.TOO_MANY_ERRORS
        return {"text": response.content or "", "error": response.error, "done": self.errors >= MAX_ERRORS}

    def verify(self, answer: str | None) -> Json:
        # A solo agent has nobody to talk to: tau2 counts a reply in words as its error.
        ending = self.ending if answer is None else TerminationReason.AGENT_ERROR
        times = {"start_time": "", "end_time": "", "duration": 0}
        run = SimulationRun(id="", task_id=self.task.id, termination_reason=ending, messages=self.messages, **times)
        result = evaluate_simulation(run, self.task, EvaluationType.ALL, solo_mode=True, domain=self.domain)
        failed = [basis.value for basis, reward in (result.reward_breakdown or {}).items() if reward < 1]
        if ending != TerminationReason.AGENT_STOP:
            return {"reward": result.reward, "feedback": f"The episode ended without done(): {ending.value}."}
        return {"reward": result.reward, "feedback": f"Failed checks: {', '.join(failed)}." if failed else None}


def is_solo(task: Any) -> bool:
    """A task that wants something said cannot be solved with tool calls alone."""
    criteria = task.evaluation_criteria
    return bool(task.ticket and criteria and not criteria.communicate_info and LLMSoloAgent.check_valid_task(task))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("domain", choices=["mock", "telecom", "telecom-workflow"])
    parser.add_argument("--tasks", type=Path, help="a tasks file, in place of the domain's own")
    options = parser.parse_args()
    logger.remove()
    domain, release = options.domain, version("tau2")
    official: Json
    if options.tasks:
        loaded, official = [Task.model_validate(task) for task in load_file(options.tasks)], {}
    else:
        splits = registry.get_task_splits_loader(domain)
        loaded, official = registry.get_tasks_loader(domain)(), splits() if splits else {}
    # A published id names the hidden fault, and agents and processors can read ids, so only its hash is given.
    solo = {hashlib.sha256(task.id.encode()).hexdigest()[:12]: task for task in loaded if is_solo(task)}
    policy = registry.get_env_constructor(domain)(solo_mode=True).get_policy()
    tasks: list[Json] = []
    for key, task in solo.items():
        split = next((label for label in ("train", "test") if task.id in official.get(label, ())), None)
        content = hashlib.sha256(f"{release} {policy} {task.model_dump_json()}".encode()).hexdigest()
        # Tasks share tickets, and differ in the hidden fault.
        tasks.append({"id": key, "prompt": f"{task.ticket} ({key[:8]})", "split": split, "version": content})
    serve(tasks, lambda key: Ticket(domain, solo[key]))


if __name__ == "__main__":
    main()
