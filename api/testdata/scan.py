"""Prints what PyIceberg can do through Sluice's REST catalog."""

import json
import os
from collections.abc import Callable

from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.exceptions import ForbiddenError, NoSuchTableError

catalog = RestCatalog("sluice", uri=os.environ["SLUICE_SERVER"] + "/iceberg", token=os.environ["SLUICE_TOKEN"])


def load(name: str) -> str:
    try:
        catalog.load_table(name)
    except (ForbiddenError, NoSuchTableError) as error:
        return type(error).__name__
    return "done"


def write(action: Callable[[], object]) -> str:
    try:
        action()
    except (ForbiddenError, NotImplementedError):  # the latter if it heeds the catalog's list of endpoints
        return "refused"
    return "done"


listed = [".".join(table) for zone in catalog.list_namespaces() for table in catalog.list_tables(zone)]
prices = catalog.load_table("delivery.prices")
result = {
    "scanned": {name: catalog.load_table(name).scan().to_arrow().num_rows for name in listed},
    "dear": sorted(prices.scan(row_filter="price > 5").to_arrow()["sku"].to_pylist()),
    "loading": {name: load(name) for name in ["delivery.board", "raw.goods", "raw.people", "raw.none"]},
    "writing": {
        "create": write(lambda: catalog.create_table("delivery.own", prices.schema())),
        "append": write(lambda: prices.append(prices.scan().to_arrow())),
        "alter": write(lambda: prices.update_schema().rename_column("sku", "key").commit()),
        "drop": write(lambda: catalog.drop_table("delivery.prices")),
    },
}
print(json.dumps(result))
