"""Which folders the notebooks read, and DuckDB on a campaign's buffer."""

import os
from pathlib import Path

import duckdb
import matplotlib.style
import pandas

CHECKOUT = Path(__file__).parent.parent
COMPARISON = Path(os.environ.get("COEVO_COMPARISON", CHECKOUT / "comparison"))
CAMPAIGN = Path(os.environ.get("COEVO_CAMPAIGN", COMPARISON / "co-evolve" / "seed-0"))

matplotlib.style.use("tableau-colorblind10")
pandas.set_option("display.max_colwidth", 120)


def connect(campaign: Path) -> duckdb.DuckDBPyConnection:
    db = duckdb.connect()
    db.execute("SET file_search_path = ?", [str(campaign / "buffer")])
    db.execute((campaign / "buffer" / "views.sql").read_text())
    return db
