"""Reads the lake of wire_helpers_test.go with psycopg, SQLAlchemy and pandas. libpq's variables name the server."""

import datetime as dt
import uuid
from decimal import Decimal

import pandas as pd
import psycopg
import sqlalchemy as sa

KINDS = (
    1,
    "Zoë",
    Decimal("12.50"),
    0.25,
    True,
    dt.date(2024, 2, 29),
    dt.datetime.fromisoformat("2024-02-29T10:30:00.5"),
    dt.datetime(2024, 2, 29, 10, 30, tzinfo=dt.UTC),
    b"\x00\xff",
    ["a", "b c"],
    uuid.UUID("6ba7b810-9dad-11d1-80b4-00c04fd430c8"),
    {"x": 1},
)


def same(got, want):
    assert got == want, f"got {got!r}, want {want!r}"


def values(conn):
    for binary in (False, True):
        cursor = conn.execute("select * from delivery.all_kinds", binary=binary)
        same(cursor.fetchall(), [KINDS])
        amount = cursor.description[2]
        same((amount.name, amount.precision, amount.scale), ("amount", 9, 2))


def parameters(conn):
    sent = KINDS[:9] + (
        KINDS[10],
        None,
        -(10**30),
        Decimal("-0.000012300"),
        [1, None, 70000],
        dt.time(10, 0, 0, 5, dt.timezone(dt.timedelta(hours=-3, minutes=-30))),
        dt.timedelta(days=-3, seconds=5, microseconds=1),
        "'; --\\",
    )
    for placeholder in ("%s", "%t", "%b"):
        for binary in (False, True):
            sql = "select " + ", ".join([placeholder] * len(sent))
            same(conn.execute(sql, sent, binary=binary).fetchone(), sent)
    # psycopg prepares a statement after its fifth use, and leaves the type of a str open.
    sql = "select count(*) from delivery.prices, delivery.all_kinds where sku = any(%s) and day = %s and price < %s"
    counts = [conn.execute(sql, (["A", "B"], "2024-02-29", n)).fetchone()[0] for n in range(9)]
    same(counts, [0, 0, 0, 0, 1, 1, 1, 1, 2])
    with conn.pipeline():
        cursors = [conn.execute("select %s * 1000", (n,)) for n in (100, 200)]
    same([cursor.fetchone() for cursor in cursors], [(100000,), (200000,)])


def cursors(conn):
    with conn.cursor("numbers") as cursor:
        cursor.itersize = 2000
        cursor.execute("select i from range(%s) t(i)", (5000,))
        same(cursor.fetchmany(2), [(0,), (1,)])
        cursor.scroll(8)
        same([i for (i,) in cursor], list(range(10, 5000)))
    with conn.cursor("kinds", binary=True, withhold=True) as cursor:
        cursor.execute("select * from delivery.all_kinds")
        conn.commit()
        same(cursor.fetchall(), [KINDS])
    conn.cursor("unused").close()


def copy(conn):
    types = ["int4", "text", "numeric", "float8", "bool", "date", "timestamp", "timestamptz", "bytea", "text[]"]
    for name in ("text", "binary"):
        with conn.cursor().copy(f"copy delivery.all_kinds to stdout (format {name})") as out:
            out.set_types([*types, "uuid", "json"])
            same(list(out.rows()), [KINDS])


def errors(conn):
    for sql, expected in (
        ("select * from raw.people", psycopg.errors.InsufficientPrivilege),
        ("delete from delivery.prices", psycopg.errors.ReadOnlySqlTransaction),
    ):
        try:
            with conn.transaction():
                conn.execute(sql)
        except expected as error:
            assert "sluice " in error.diag.message_hint, error
        else:
            raise AssertionError(f"{sql} has passed")
    same(conn.execute("select current_user").fetchone(), ("analyst",))


def reflection(engine):
    inspector = sa.inspect(engine)
    same(inspector.get_schema_names(), ["delivery", "information_schema"])
    same(sorted(inspector.get_table_names("delivery")), ["all_kinds", "prices", "regions"])
    same(inspector.get_view_names("delivery"), ["cheap"])
    same(inspector.has_table("people", "raw"), False)
    metadata = sa.MetaData()
    metadata.reflect(engine, schema="delivery", views=True)
    prices, kinds = metadata.tables["delivery.prices"], metadata.tables["delivery.all_kinds"]
    same((prices.comment, prices.c.price.comment), ("What's on offer", "In euros"))
    same(
        " / ".join(column.type.compile(engine.dialect) for column in kinds.columns),
        "INTEGER / TEXT / NUMERIC(9, 2) / DOUBLE PRECISION / BOOLEAN / DATE / TIMESTAMP WITHOUT TIME ZONE / "
        "TIMESTAMP WITH TIME ZONE / BYTEA / TEXT[] / UUID / JSON",
    )
    with engine.connect() as conn:
        query = sa.select(kinds).where(kinds.c.name.in_(["Zoë"]), kinds.c.amount > Decimal("12.499")).limit(5)
        same(tuple(conn.execute(query).one()), KINDS)


def frames(engine):
    frame = pd.read_sql_table("prices", engine, schema="delivery").dropna()
    same(dict(zip(frame.sku, frame.price, strict=True)), {"A": 3, "B": 7, "C": 7})
    same(pd.read_sql_table("all_kinds", engine).sent[0], KINDS[7])
    with engine.connect().execution_options(stream_results=True) as conn:
        chunks = pd.read_sql(sa.text("select * from range(:n)"), conn, params={"n": 2500}, chunksize=1000)
        same([len(chunk) for chunk in chunks], [1000, 1000, 500])


checked = []
with psycopg.connect() as connection:
    for check in (values, parameters, cursors, copy, errors):
        check(connection)
        checked.append(check.__name__)
for check in (reflection, frames):
    check(sa.create_engine("postgresql+psycopg://"))
    checked.append(check.__name__)
print("checked", ", ".join(checked))
