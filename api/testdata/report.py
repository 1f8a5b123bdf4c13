"""Reports a dataset, a run and a job to Sluice with the OpenLineage client."""

import os
from datetime import datetime, timezone

from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import (
    DatasetEvent,
    InputDataset,
    Job,
    JobEvent,
    OutputDataset,
    Run,
    RunEvent,
    RunState,
    StaticDataset,
)
from openlineage.client.facet_v2 import column_lineage_dataset as lineage
from openlineage.client.facet_v2 import schema_dataset as schema
from openlineage.client.uuid import generate_new_uuid

DATABASE = "postgres://db:5432"


def now() -> str:
    return datetime.now(timezone.utc).isoformat()


def field(name: str, kind: str, subtype: str) -> lineage.InputField:
    return lineage.InputField(DATABASE, "shop.orders", name, [lineage.Transformation(type=kind, subtype=subtype)])


auth = {"type": "api_key", "apiKey": os.environ["SLUICE_TOKEN"]}
transport = {"type": "http", "url": os.environ["SLUICE_SERVER"], "compression": "gzip", "auth": auth}
client = OpenLineageClient(config={"transport": transport})

columns = [schema.SchemaDatasetFacetFields("amount", "numeric"), schema.SchemaDatasetFacetFields("state", "text")]
orders = StaticDataset(DATABASE, "shop.orders", facets={"schema": schema.SchemaDatasetFacet(fields=columns)})
client.emit(DatasetEvent(eventTime=now(), dataset=orders))

flows = lineage.ColumnLineageDatasetFacet(
    fields={"total": lineage.Fields([field("amount", "DIRECT", "AGGREGATION")])},
    dataset=[field("state", "INDIRECT", "FILTER")],
)
run, job = Run(str(generate_new_uuid())), Job("scheduler", "totals")
inputs = [InputDataset(DATABASE, "shop.orders")]
outputs = [OutputDataset(DATABASE, "shop.totals", facets={"columnLineage": flows})]
client.emit(RunEvent(eventType=RunState.START, eventTime=now(), run=run, job=job, inputs=inputs, outputs=outputs))
client.emit(RunEvent(eventType=RunState.COMPLETE, eventTime=now(), run=run, job=job))

inputs, outputs = [InputDataset(DATABASE, "shop.totals")], [OutputDataset("bi", "Übersicht / Q1")]
client.emit(JobEvent(eventTime=now(), job=Job("bi", "dashboard"), inputs=inputs, outputs=outputs))
