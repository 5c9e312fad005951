"""Stores trajectories in rllm-model-gateway's SQLite store, and prints its timings as JSON.

Each line of stdin is a batch of sessions that run concurrently, each a list of TraceRecord fields.
Only the store's own calls are timed. The gateway would also keep each raw request and response;
they are left out, in its favour.
"""

import asyncio
import json
import sqlite3
import statistics
import sys
import time
from typing import Any

from rllm_model_gateway.models import TraceRecord  # type: ignore[import-not-found, unused-ignore]
from rllm_model_gateway.store import sqlite_store  # type: ignore[import-not-found, unused-ignore]

# The primary key picks each session's last trace, so SQLite parses a tenth of the JSON.
MEAN_REWARDS = """
SELECT data ->> '$.metadata.task_id', data ->> '$.metadata.harness_version',
       avg(data ->> '$.metadata.reward')
FROM traces WHERE rowid IN (SELECT rowid FROM traces WHERE trace_id LIKE '%/last')
GROUP BY 1, 2 ORDER BY 1, 2
"""


async def ingest(path: str) -> float:
    store = sqlite_store.SqliteTraceStore(path)

    async def store_session(traces: list[dict[str, Any]]) -> None:
        for trace in traces:
            await store.store_trace(trace["trace_id"], trace["session_id"], trace)

    await store.list_sessions()
    seconds = 0.0
    for line in sys.stdin:
        sessions = [[TraceRecord(**fields).model_dump() for fields in session] for session in json.loads(line)]
        start = time.perf_counter()
        await asyncio.gather(*map(store_session, sessions))
        seconds += time.perf_counter() - start
    await store.close()
    return seconds


def main(path: str) -> None:
    seconds = asyncio.run(ingest(path))
    connection = sqlite3.connect(path)
    timings = []
    for _ in range(7):
        start = time.perf_counter()
        rows = connection.execute(MEAN_REWARDS).fetchall()
        timings.append(time.perf_counter() - start)
    query_ms = 1000 * statistics.median(timings)
    print(json.dumps({"seconds": seconds, "queryMs": query_ms, "rows": rows}))


if __name__ == "__main__":
    main(sys.argv[1])
