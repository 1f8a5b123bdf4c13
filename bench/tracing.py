"""Prints how many seconds sqlglot takes for the lineage of the suites on standard input."""

import json
import sys
import time

from sqlglot.lineage import lineage
from sqlglot.schema import MappingSchema


def main() -> None:
    suites = json.load(sys.stdin)
    started = time.perf_counter()
    for suite in suites:
        schema = MappingSchema(suite["schema"], dialect="duckdb")
        for query in suite["queries"]:
            # With no column, it traces all of them in one pass.
            if not lineage(None, query, schema=schema, dialect="duckdb"):
                sys.exit("sqlglot traced no column")
    print(time.perf_counter() - started)


main()
