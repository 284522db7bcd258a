"""`quern copy` between Parquet and a MySQL or PostgreSQL table, beside the fastest peer of each job."""

import shlex
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import duckdb

from inputs import Inputs
from measure import BENCH, WORK, Row
from served import Server, Timed, best_of, compared, serving

PEER_PYTHON = WORK / "venv-tables/bin/python"
PEERS = shlex.join([str(PEER_PYTHON), str(BENCH / "table_peers.py")])
COLUMNS = {
    "id": "bigint",
    "customer": "int",
    "status": "varchar(12)",
    "amount": "decimal(12, 2)",
    "placed": "timestamp",
    "note": "varchar(64)",
}
COUNT_KEYS = """select count(*) from information_schema.table_constraints
                where table_name = 'orders' and constraint_type = 'PRIMARY KEY'"""


@dataclass(frozen=True)
class Store:
    name: str
    loader: str
    unloader: str
    timestamp: str
    # Leaves the server no work to do in the background of the next run.
    settle: str
    # Gives a new table what one that has been in use has, such as statistics.
    age: str


MYSQL = Store("MySQL", "DuckDB", "ConnectorX", "datetime(6)", "flush tables", "analyze table orders")
POSTGRES = Store("PostgreSQL", "ADBC", "DuckDB", "timestamp", "checkpoint", "vacuum analyze orders")


@dataclass(frozen=True, order=True)
class Copied:
    timed: Timed
    peak_mib: float = 0


def checksum(reader: str, file: Path) -> tuple[int, int]:
    """The number of rows and the sum of their hashes, which neither their order nor a wider type changes."""
    values = ", ".join(f"{name}::{kind}" for name, kind in COLUMNS.items())
    with duckdb.connect() as connection:
        connection.execute("set enable_progress_bar = false; set timezone = 'UTC'")
        return connection.execute(f"select count(*), sum(hash({values})) from {reader}", [str(file)]).fetchone()


def parquet_checksum(file: Path) -> object:
    return checksum("read_parquet($1)", file)


class Copies:
    """Each copy ends the benchmark unless its result holds the rows of the input."""

    def __init__(self, store: Store, server: Server, source: Path, scratch: Path) -> None:
        self.store = store
        # The peers would not all use TLS, so nobody does.
        (scratch / ".my.cnf").write_text("[client]\nssl-mode=DISABLED\n")
        self.server = replace(server, variables=server.variables | {"HOME": str(scratch), "PGSSLMODE": "disable"})
        self.source = source
        self.scratch = scratch
        self.expected = parquet_checksum(source)

    def sql(self, statements: str, redirection: str = "") -> str:
        return self.server.run(f'"$SQL" <<< {shlex.quote(statements)} {redirection}')

    def settle(self) -> None:
        self.sql(self.store.settle)
        self.server.run("sync")

    def by_peer(self, peer: str, job: str, file: Path) -> Copied:
        timed, printed = self.server.time(f"{PEERS} {peer} {job} {shlex.quote(str(file))}")
        seconds, processor = map(float, printed.split())
        return Copied(replace(timed, seconds=seconds, client_cpu=processor))

    def by_quern(self, source: str, target: str) -> Copied:
        usage = self.scratch / "usage"
        timed, _ = self.server.time(f"command time -f %M -o {shlex.quote(str(usage))} quern copy -q {source} {target}")
        return Copied(timed, int(usage.read_text()) / 1024)

    def load(self, peer: str | None = None, creates_table: bool = False) -> Copied:
        self.sql("drop table if exists orders")
        if not creates_table:
            columns = ", ".join(f"{name} {kind}" for name, kind in (COLUMNS | {"placed": self.store.timestamp}).items())
            self.sql(f"create table orders ({columns}, primary key (id))")
        self.settle()
        table = f'"$DATABASE_URL/orders{"?key=id" if creates_table else ""}"'
        file = self.source
        copied = self.by_peer(peer, "load", file) if peer else self.by_quern(shlex.quote(str(file)), table)
        self.require_rows(self.table_checksum(), peer)
        if self.sql(COUNT_KEYS).strip() != "1":
            sys.exit(f"{peer or 'quern'} left the table without its primary key")
        return copied

    def unload(self, peer: str | None = None) -> Copied:
        file = self.scratch / "out.parquet"
        self.settle()
        table = '"$DATABASE_URL/orders"'
        copied = self.by_peer(peer, "unload", file) if peer else self.by_quern(table, shlex.quote(str(file)))
        self.require_rows(parquet_checksum(file), peer)
        file.unlink()
        return copied

    def table_checksum(self) -> object:
        """Through the server's own client, which shares no code with a contender."""
        dump = self.scratch / "orders.tsv"
        self.sql(f"select {', '.join(COLUMNS)} from orders", f"> {shlex.quote(str(dump))}")
        layout = f"columns = {COLUMNS}, sep = '\t', nullstr = 'NULL', header = false, auto_detect = false"
        found = checksum(f"read_csv($1, {layout})", dump)
        dump.unlink()
        return found

    def require_rows(self, found: object, peer: str | None) -> None:
        if found != self.expected:
            sys.exit(f"the rows that {peer or 'quern'} copied differ from the input: {found}, not {self.expected}")


def row(job: str, peer: str, theirs: Copied, ours: Copied) -> Row:
    return [*compared(job, peer, theirs.timed, ours.timed), f"{ours.peak_mib:.0f}"]


def table(store: Store, server_name: str, inputs: Inputs, rounds: int) -> Iterator[Row]:
    processor = ["Peer's CPU, s", "quern's CPU, s", f"{store.name}'s CPU, s"]
    yield ["Job", "Peer", "Peer, s", "quern, s", "Faster by", *processor, "Peak, MiB"]
    source = inputs.path("orders.parquet")
    with serving(server_name) as server, tempfile.TemporaryDirectory(dir=WORK) as scratch:
        copies = Copies(store, server, source, Path(scratch))
        # The peer loads last, so that the table to unload is not of quern's making.
        loads = [copies.load, partial(copies.load, creates_table=True), partial(copies.load, store.loader)]
        into_empty, into_new, theirs = best_of(loads, rounds)
        yield row(f"Parquet to {store.name}", store.loader, theirs, into_empty)
        yield row("The same, and quern creates the table", store.loader, theirs, into_new)
        copies.sql(store.age)
        unloads = best_of([partial(copies.unload, store.unloader), copies.unload], rounds)
        yield row(f"{store.name} to Parquet", store.unloader, *unloads)


def mysql(inputs: Inputs, rounds: int) -> Iterator[Row]:
    return table(MYSQL, "mysql", inputs, rounds)


def postgres(inputs: Inputs, rounds: int) -> Iterator[Row]:
    return table(POSTGRES, "postgres", inputs, rounds)
