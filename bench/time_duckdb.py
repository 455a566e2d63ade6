"""Times queries on DuckDB for `bench --duckdb`, which sends the job and verifies the results, both as JSON."""

import gc
import json
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any

import duckdb

Rows = Iterable[Iterable[Any]]

# For each way to fetch: the part that is timed, and how its result becomes rows afterwards.
METHODS: dict[str, tuple[Callable[[duckdb.DuckDBPyRelation], Any], Callable[[Any], Rows]]] = {
    "tuples": (lambda result: result.fetchall(), lambda rows: rows),
    "numpy": (lambda result: result.fetchnumpy(), lambda arrays: zip(*arrays.values(), strict=True)),
    "arrow": (
        lambda result: result.to_arrow_table(),
        lambda table: zip(*(column.to_pylist() for column in table.columns), strict=True),
    ),
}


def load(connection: duckdb.DuckDBPyConnection, name: str, csv: str, columns: list[tuple[str, str]]) -> None:
    types = ", ".join(f"'{column}': '{kind.replace('ENUM', 'VARCHAR')}'" for column, kind in columns)
    connection.execute(f"CREATE TABLE raw AS FROM read_csv(?, header = false, columns = {{{types}}})", [csv])
    values = []
    for column, kind in columns:
        if kind == "ENUM":
            connection.execute(f"CREATE TYPE {column}_values AS ENUM (SELECT DISTINCT {column} FROM raw ORDER BY 1)")
        values.append(f"{column}::{column}_values AS {column}" if kind == "ENUM" else column)
    connection.execute(f"CREATE TABLE {name} AS SELECT {', '.join(values)} FROM raw")
    connection.execute("DROP TABLE raw")


def measure(connection: duckdb.DuckDBPyConnection, method: str, queries: list[str]) -> dict[str, object]:
    fetch, to_rows = METHODS[method]
    seconds, fetched = [], []
    for query in queries:
        start = time.perf_counter()
        fetched.append(fetch(connection.sql(query)))
        seconds.append(time.perf_counter() - start)
    results = [
        [[cell if isinstance(cell, str) else float(cell) for cell in row] for row in to_rows(result)]
        for result in fetched
    ]
    return {"name": method, "seconds": seconds, "results": results}


def main() -> None:
    # Python's collector would add its pauses to DuckDB's times.
    gc.disable()
    job = json.load(sys.stdin)
    connection = duckdb.connect(config={"threads": job["threads"], "autoinstall_known_extensions": False})
    connection.execute("SET enable_progress_bar = false")
    for table in job["tables"]:
        load(connection, table["name"], table["csv"], table["columns"])
    print(json.dumps([measure(connection, method, job["queries"]) for method in METHODS]))


if __name__ == "__main__":
    main()
