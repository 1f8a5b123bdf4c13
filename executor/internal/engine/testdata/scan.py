"""Reads an Iceberg table with PyIceberg alone.

Usage: scan.py METADATA_LOCATION SNAPSHOT_INDEX FILTER OUTPUT.parquet
Writes the rows to OUTPUT.parquet, and prints how many data files the scan needed.
"""

import sys

import pyarrow.parquet
from pyiceberg.table import StaticTable

location, snapshot_index, row_filter, output = sys.argv[1:]
table = StaticTable.from_metadata(location)
snapshot = table.snapshots()[int(snapshot_index)]
scan = table.scan(row_filter=row_filter, snapshot_id=snapshot.snapshot_id)
pyarrow.parquet.write_table(scan.to_arrow(), output)
print(len(list(scan.plan_files())))
