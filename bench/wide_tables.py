"""What the benchmarks of Cassandra and HBase share: a load from CSV, an unload to CSV, and a count."""

import shlex
import shutil
import sys
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from inputs import Inputs
from measure import Row
from served import Server, best_of
from tables import Copied, checksum, row

JOBS = ("load", "unload", "count")


def quoted(path: Path) -> str:
    return shlex.quote(str(path))


def csv_checksum(files: Path) -> tuple[int, int]:
    return checksum("read_csv($1, header = true, all_varchar = true, sep = ',', quote = '\"')", files)


class Orders(ABC):
    """The table `orders` on one server. Each job ends the benchmark unless its result agrees with the input."""

    name: str
    copier: str
    counter: str
    # The table as a shell word, for copies and for counts.
    url: str
    count_url: str

    def __init__(self, server: Server, inputs: Inputs, scratch: Path) -> None:
        self.server = server
        self.source = inputs.path("orders.csv")
        self.sample = inputs.tenth("orders.csv")
        self.scratch = scratch
        self.output = scratch / "output"
        self.expected = csv_checksum(self.source)

    @abstractmethod
    def recreate(self) -> None:
        """Leaves the table empty."""

    @abstractmethod
    def settle(self) -> None:
        """Puts the rows on disk, and leaves the server no work to do in the background of the next run."""

    @abstractmethod
    def peer_load(self, file: Path) -> Copied: ...

    @abstractmethod
    def peer_unload(self, folder: Path) -> Copied:
        """Writes CSV files that each name their columns."""

    @abstractmethod
    def peer_count(self) -> tuple[Copied, str]: ...

    def measure(self, command: str) -> tuple[Copied, str]:
        """The whole process, and what it printed."""
        usage = self.scratch / "usage"
        timed, printed = self.server.time(f"command time -f %M -o {quoted(usage)} {command}")
        return Copied(timed, int(usage.read_text()) / 1024), printed

    def measure_without_start(self, command: str) -> tuple[Copied, str]:
        """For a peer that prints its rows, its seconds and its processor time."""
        timed, printed = self.server.time(command)
        rows, seconds, processor = printed.split()
        return Copied(replace(timed, seconds=float(seconds), client_cpu=float(processor))), rows

    def quern_load(self, file: Path) -> Copied:
        return self.measure(f"quern copy -q {quoted(file)} {self.url} --mode append")[0]

    def require(self, subject: str, found: object, expected: object) -> None:
        if found != expected:
            sys.exit(f"{subject} gave {found}, not {expected}")

    def empty_output(self) -> Path:
        shutil.rmtree(self.output, ignore_errors=True)
        self.output.mkdir()
        return self.output

    def load_by_quern(self) -> Copied:
        self.recreate()
        copied = self.quern_load(self.source)
        self.settle()
        self.unload_by_peer("quern's load")
        return copied

    def load_by_peer(self) -> Copied:
        self.recreate()
        copied = self.peer_load(self.source)
        self.settle()
        self.unload_by_peer("the peer's load")
        return copied

    def unload_by_quern(self) -> Copied:
        file = self.empty_output() / "orders.csv"
        copied, _ = self.measure(f"quern copy -q {self.url} {quoted(file)}")
        self.require("quern's unload", self.quern_checksum(file), self.expected)
        return copied

    def quern_checksum(self, file: Path) -> tuple[int, int]:
        return csv_checksum(file)

    def unload_by_peer(self, subject: str = "the peer's unload") -> Copied:
        copied = self.peer_unload(self.empty_output())
        self.require(subject, csv_checksum(self.output / "*.csv"), self.expected)
        return copied

    def count_by_quern(self) -> Copied:
        counted, printed = self.measure(f"quern count -q {self.count_url}")
        self.require("quern's count", int(printed), self.expected[0])
        return counted

    def count_by_peer(self) -> Copied:
        counted, printed = self.peer_count()
        self.require("the peer's count", int(printed), self.expected[0])
        return counted

    def table(self, jobs: Collection[str], rounds: int) -> Iterator[Row]:
        processor = ["Peer's CPU, s", "quern's CPU, s", f"{self.name}'s CPU, s"]
        yield ["Job", "Peer", "Peer, s", "quern, s", "Faster by", *processor, "Peak, MiB"]
        if "load" in jobs:
            # A round of loads takes minutes, so there is one, and a tenth of the rows warms the server.
            self.recreate()
            self.quern_load(self.sample)
            self.peer_load(self.sample)
            # The peer loads last, so that the table to read is not of quern's making.
            ours, theirs = self.load_by_quern(), self.load_by_peer()
            yield row(f"CSV to {self.name}", self.copier, theirs, ours)
        elif "unload" in jobs or "count" in jobs:
            self.load_by_peer()
        # The check of the last load has warmed the server for reads.
        if "unload" in jobs:
            unloads = best_of([self.unload_by_peer, self.unload_by_quern], rounds, is_warm=True)
            yield row(f"{self.name} to CSV", self.copier, *unloads)
        if "count" in jobs:
            yield row("Count", self.counter, *best_of([self.count_by_peer, self.count_by_quern], rounds, is_warm=True))
