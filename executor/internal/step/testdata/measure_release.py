"""Measure a table's Parquet files with pycanon, by the columns of the release report on standard input."""

import json
import sys
from pathlib import Path

import pandas as pd
from pycanon import anonymity, metrics
from pycanon.anonymity.utils.aux_anonymity import get_equiv_class


def risk(table: pd.DataFrame, columns: list[str]) -> dict[str, float]:
    sizes = [len(group) for group in get_equiv_class(table, columns)]
    # pycanon's average_rir is a mean over groups. The mean over rows is one over the mean size of a group.
    mean_size = metrics.sizes_ec(table, columns)["mean_ec"]
    return {"highest": metrics.max_rir(table, columns), "average": 1 / mean_size, "unique": sizes.count(1) / len(table)}


def closeness(table: pd.DataFrame, groups: list[str], column: str) -> float:
    # pycanon takes only numbers as ordered, so dates are given to it as their ranks.
    if pd.api.types.infer_dtype(table[column]) == "date":
        table = table.assign(**{column: table[column].rank(method="dense")})
    return float(anonymity.t_closeness(table, groups, [column]))


def main() -> None:
    report = json.load(sys.stdin)
    table = pd.concat([pd.read_parquet(file) for file in Path(sys.argv[1]).rglob("*.parquet")], ignore_index=True)
    groups = report["group_columns"]
    found = {
        "rows": len(table),
        "k": int(anonymity.k_anonymity(table, groups)),
        "l": {column: int(anonymity.l_diversity(table, groups, [column])) for column in report["l"]},
        "t": {column: closeness(table, groups, column) for column in report.get("t", {})},
        "risk": risk(table, groups),
        "public_risk": risk(table, report["public_risk"]["columns"]),
    }
    json.dump(found, sys.stdout)


if __name__ == "__main__":
    main()
