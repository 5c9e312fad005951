"""The episodes of rate.ts in Inspect AI. Arguments: the endpoint, a log folder, episodes, concurrency.

It logs every sample, as coevo does. Its display, live log and repeated flushes are off, which makes it faster.
"""

import json
import sys
import time
from pathlib import Path

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.scorer import match
from inspect_ai.solver import generate, system_message, use_tools
from inspect_ai.tool import ToolDef

EPISODE = json.loads(Path(__file__).with_name("episode.json").read_text())
WARM_UP = 16


async def look_up(page: int) -> str:
    return str(EPISODE["page"])


def run(url: str, logs: str, episodes: int, concurrency: int) -> None:
    tool = ToolDef(look_up, name="look_up", description=EPISODE["tool"], parameters={"page": "Its number."})
    task = inspect_ai.Task(
        dataset=[Sample(input=f"{EPISODE['prompt']}{i}?", target="42") for i in range(episodes)],
        solver=[system_message(EPISODE["system"]), use_tools(tool), generate()],
        scorer=match(location="exact"),
    )
    [log] = inspect_ai.eval(
        task,
        model="openai-api/local/instant",
        model_base_url=url,
        model_args={"api_key": "none", "stream": False},
        max_connections=concurrency,
        max_samples=concurrency,
        log_dir=logs,
        display="none",
        log_realtime=False,
        log_buffer=episodes,
        ctl_server=False,
    )
    assert log.status == "success", log.error
    assert log.results.completed_samples == episodes
    assert log.results.scores[0].metrics["accuracy"].value == 1


def main() -> None:
    url, logs, episodes, concurrency = sys.argv[1:]
    run(url, logs, WARM_UP, int(concurrency))
    start, cpu = time.perf_counter(), time.process_time()
    run(url, logs, int(episodes), int(concurrency))
    timing = {"seconds": time.perf_counter() - start, "cpu": time.process_time() - cpu}
    print(json.dumps({**timing, "version": inspect_ai.__version__, "warmUp": WARM_UP}))


if __name__ == "__main__":
    main()
