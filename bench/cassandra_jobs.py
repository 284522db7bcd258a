"""quern beside DSBulk, and beside `count(*)` queries on token ranges."""

import re
import shlex
import tempfile
import time
from collections.abc import Collection, Iterator
from pathlib import Path

from inputs import Inputs
from measure import BENCH, WORK, Row
from served import serving
from tables import PEER_PYTHON, Copied
from wide_tables import JOBS, Orders, quoted

CASSANDRA_JOBS = JOBS
SCHEMA = """
    create keyspace if not exists bench with replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
    drop table if exists bench.orders;
    create table bench.orders (
        id bigint primary key, customer int, status text, amount decimal, placed text, note text);"""
# For a batch that is too large, and for an unlogged one with too many partitions.
BATCH_WARNING = re.compile(rb"^.* (?:WARN|ERROR) .*batch.*$", re.IGNORECASE | re.MULTILINE)


class CassandraOrders(Orders):
    name = "Cassandra"
    copier = "DSBulk"
    counter = "`count(*)` on token ranges"
    url = count_url = '"$CASSANDRA_URL/bench/orders"'

    def cql(self, statements: str) -> str:
        return self.server.run(f'"$CQL" <<< {shlex.quote(statements)}')

    def recreate(self) -> None:
        self.cql(SCHEMA)
        self.server.run("sync")

    def settle(self) -> None:
        self.server.run('"$NODETOOL" flush bench')
        while self.cql("select task_id from system_views.sstable_tasks;"):
            time.sleep(0.5)
        self.server.run("sync")

    def dsbulk(self, job: str, place: Path) -> Copied:
        table = '-h 127.0.0.1 -port "$CASSANDRA_PORT" -k bench -t orders'
        logging = f"--log.verbosity quiet -logDir {quoted(self.scratch / 'logs')}"
        return self.measure(f'"$DSBULK" {job} {table} -url {quoted(place)} {logging}')[0]

    def peer_load(self, file: Path) -> Copied:
        return self.dsbulk("load", file)

    def peer_unload(self, folder: Path) -> Copied:
        return self.dsbulk("unload", folder)

    def peer_count(self) -> tuple[Copied, str]:
        return self.measure_without_start(f"{quoted(PEER_PYTHON)} {quoted(BENCH / 'cassandra_peer.py')}")

    def quern_load(self, file: Path) -> Copied:
        with open(self.server.variables["CASSANDRA_LOG"], "rb") as log:
            log.read()
            copied = super().quern_load(file)
            self.require("Cassandra's log of quern's load", BATCH_WARNING.findall(log.read())[:3], [])
        return copied


def cassandra(inputs: Inputs, rounds: int, jobs: Collection[str] = CASSANDRA_JOBS) -> Iterator[Row]:
    # More rounds of every job would take over five minutes.
    rounds = rounds if len(jobs) == 1 else min(rounds, 2)
    with serving("cassandra", clients=["dsbulk"]) as server, tempfile.TemporaryDirectory(dir=WORK) as scratch:
        yield from CassandraOrders(server, inputs, Path(scratch)).table(jobs, rounds)
