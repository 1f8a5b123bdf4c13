"""Answers a line of JSON with one: reads tables with delta-rs and PyIceberg, and writes one with PyIceberg."""

import datetime
import decimal
import json
import os
import sys
import uuid

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder, write_deltalake
from pyiceberg.catalog.memory import InMemoryCatalog
from pyiceberg.table import StaticTable
from pyiceberg.types import LongType, StringType

S3 = {
    "s3.endpoint": os.environ["AWS_ENDPOINT_URL"],
    "s3.region": os.environ["AWS_REGION"],
    "s3.access-key-id": os.environ["AWS_ACCESS_KEY_ID"],
    "s3.secret-access-key": os.environ["AWS_SECRET_ACCESS_KEY"],
}


def text(table):
    return "; ".join(sorted(" ".join(str(value) for value in row.values()) for row in table.to_pylist()))


def open_delta(location):
    return DeltaTable(location, storage_options={"allow_http": "true"} if location.startswith("s3://") else None)


def delta(location):
    return text(pa.table(QueryBuilder().register("t", open_delta(location)).execute("select * from t").read_all()))


def delta_append(location):
    table = open_delta(location)
    rows = QueryBuilder().register("t", table).execute("select * from t").read_all()
    try:
        write_deltalake(table, rows, mode="append")
    except Exception as refusal:  # noqa: BLE001
        return f"refused: {refusal}"
    return "written"


def iceberg(location):
    return text(StaticTable.from_metadata(location, S3).scan().to_arrow())


def write_iceberg(warehouse):
    """Returns the metadata of a partitioned table after its first rows, and after changes to rows and columns."""
    catalog = InMemoryCatalog("test", warehouse=warehouse, **S3)
    catalog.create_namespace("shop")
    moment = datetime.datetime(2024, 2, 29, 23, 30, 0, 123456, tzinfo=datetime.UTC)
    rows = pa.table({
        "id": pa.array([1, 2, 3], pa.int32()),
        "region": ["north", "south", None],
        "note": ["dropped"] * 3,
        "price": pa.array([decimal.Decimal("1.10"), None, decimal.Decimal("-3.30")], pa.decimal128(9, 2)),
        "seen": pa.array([moment] * 3, pa.timestamp("us", "UTC")),
        "local": pa.array([moment.replace(tzinfo=None)] * 3, pa.timestamp("us")),
        "clock": pa.array([moment.time()] * 3, pa.time64("us")),
        "token": pa.array([uuid.UUID(int=7).bytes] * 3, pa.uuid()),
        "tags": [["a", None], [], None],
        "size": [{"w": 1, "h": 2}, None, {"w": 3, "h": None}],
    })
    table = catalog.create_table("shop.orders", rows.schema)
    with table.update_spec() as spec:
        spec.add_identity("region")
    table.append(rows)
    first = table.metadata_location
    table.delete("id = 2")
    with table.update_schema() as schema:
        schema.rename_column("price", "cost").rename_column("size.w", "width").delete_column("note").update_column("id", LongType())
    with table.update_schema() as schema:
        schema.add_column("note", StringType())
    return f"{first} {table.metadata_location}"


for line in sys.stdin:
    name, argument = json.loads(line)
    print(json.dumps(globals()[name](argument)), flush=True)
