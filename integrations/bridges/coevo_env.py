"""coevo's JSON-lines protocol for Python: subclass Episode, and call serve. docs/environments.md describes it."""

import json
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from typing import Any

Json = dict[str, Any]


class Episode:
    """One run of one task. An exception makes it an error with no reward."""

    prompt: str | None = None
    tools: Sequence[Json] = ()

    def call(self, name: str, arguments: Json) -> Json:
        """Returns text, and optionally error and done."""
        raise NotImplementedError

    def verify(self, answer: str | None) -> Json:
        """Returns reward, and optionally success, feedback and expected."""
        raise NotImplementedError

    def close(self) -> None:
        """Called once, however the episode ends."""


def text_tool(name: str, description: str, argument: str) -> Json:
    """A tool that takes one piece of text."""
    parameters = {"type": "object", "properties": {argument: {"type": "string"}}, "required": [argument]}
    return {"name": name, "description": description, "parameters": parameters}


def serve(tasks: list[Json], start: Callable[[str], Episode], **listing: Any) -> None:
    """Answers requests until the input ends. `listing` may give rewardRange and concurrency."""
    # From here on, prints go to standard error, those of C libraries and child processes too.
    sys.stdout.flush()
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    episodes: dict[str, Episode] = {}

    def answer(request: Json) -> Json:
        method = request["method"]
        if method == "tasks":
            return {"tasks": tasks, **listing}
        key = request["episode"]
        if method == "start":
            episode = episodes[key] = start(request["task"])
            return {"prompt": episode.prompt, "tools": episode.tools}
        if method == "call":
            return episodes[key].call(request["name"], request["arguments"])
        if method == "verify":
            return episodes[key].verify(request["answer"])
        if key in episodes:
            episodes.pop(key).close()
        return {}

    for line in sys.stdin.buffer:
        request = json.loads(line)
        try:
            reply = json.dumps({"id": request["id"], "result": answer(request)}, allow_nan=False)
        except Exception:  # noqa: BLE001 (it is reported to coevo)
            reply = json.dumps({"id": request["id"], "error": traceback.format_exc()})
        print(f"\n{reply}", file=replies, flush=True)
