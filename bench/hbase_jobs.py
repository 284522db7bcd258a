"""quern beside HBase's own Java client."""

import itertools
import tempfile
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

from inputs import Inputs
from measure import BENCH, WORK, Row
from served import best_of, serving
from tables import COLUMNS, Copied, checksum, row
from wide_tables import JOBS, Orders, quoted

HBASE_JOBS = (*JOBS, "small")
PEER = f'"$HBASE_JAVA" {quoted(BENCH / "HbasePeer.java")}'
# The script's own options favour a quick start over speed.
PEER_AT_FULL_SPEED = f"HBASE_OPTS= {PEER}"
CELLS = ",".join([":key", *(f"cf:{name}" for name in list(COLUMNS)[1:])])
SMALL_ROWS = 100


class HbaseOrders(Orders):
    name = "HBase"
    copier = counter = "Java client"
    url = f'"$HBASE_URL/orders?columns={CELLS}"'
    count_url = '"$HBASE_URL/orders"'

    def recreate(self) -> None:
        self.server.run(f"{PEER} recreate; sync")

    def settle(self) -> None:
        self.server.run(f"{PEER} settle; sync")

    def peer_load(self, file: Path) -> Copied:
        return self.measure_without_start(f"{PEER_AT_FULL_SPEED} load {quoted(file)}")[0]

    def peer_unload(self, folder: Path) -> Copied:
        return self.measure_without_start(f"{PEER_AT_FULL_SPEED} unload {quoted(folder)}")[0]

    def peer_count(self) -> tuple[Copied, str]:
        return self.measure_without_start(f"{PEER_AT_FULL_SPEED} count")

    def quern_checksum(self, file: Path) -> tuple[int, int]:
        """By position, since the header names cells."""
        return checksum(f"read_csv($1, header = true, all_varchar = true, names = {list(COLUMNS)})", file)

    def count_few(self, command: str) -> Copied:
        counted, printed = self.measure(command)
        self.require(command, int(printed.split()[0]), SMALL_ROWS)
        return counted

    def small(self, rounds: int) -> Row:
        file = self.scratch / "small.csv"
        with self.source.open() as lines:
            file.write_text("".join(itertools.islice(lines, 1 + SMALL_ROWS)))
        self.recreate()
        self.peer_load(file)
        commands = [f"{PEER} count", f"quern count -q {self.count_url}"]
        counts = best_of([partial(self.count_few, command) for command in commands], rounds)
        return row(f"Count of {SMALL_ROWS} rows, whole process", self.counter, *counts)


def hbase(inputs: Inputs, rounds: int, jobs: Collection[str] = HBASE_JOBS) -> Iterator[Row]:
    with serving("hbase") as server, tempfile.TemporaryDirectory(dir=WORK) as scratch:
        orders = HbaseOrders(server, inputs, Path(scratch))
        yield from orders.table(jobs, rounds)
        if "small" in jobs:
            yield orders.small(rounds)
