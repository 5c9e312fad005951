"""Reads a buffer through views.sql until it holds the given number of trajectories."""

import pathlib
import sys
import time

import duckdb

COUNTS = """
SELECT count(*), count(DISTINCT id), coalesce(sum(turn_count), 0),
       (SELECT count(*) FROM turns WHERE len(prompt_ids) = prompt_tokens)
FROM trajectories
"""


def main(folder: pathlib.Path, total: int) -> None:
    db = duckdb.connect()
    db.execute("SET file_search_path = ?", [str(folder)])
    seen = [0]
    deadline = time.monotonic() + 120
    print("ready", flush=True)
    while seen[-1] < total:
        assert time.monotonic() < deadline, f"only {seen[-1]} trajectories appeared"
        db.execute((folder / "views.sql").read_text())
        [(rows, ids, expected, turns)] = db.execute(COUNTS).fetchall()
        assert (rows, turns) == (ids, expected), (rows, ids, expected, turns)
        assert rows >= seen[-1], f"{rows} rows after {seen[-1]}"
        seen.append(rows)
    views = [name for (name,) in db.execute("SHOW TABLES").fetchall()]
    for view in views:
        db.execute(f"FROM {view}").fetchall()
    states = len(set(seen))
    assert states > 3, "the reads did not overlap the writes"
    print(f"duckdb {duckdb.__version__}: {len(views)} views, {states} states, all whole")


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]), int(sys.argv[2]))
