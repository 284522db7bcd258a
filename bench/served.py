"""Times shell commands against a real server, with the processor time of both sides."""

import os
import re
import resource
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from measure import BENCH, BINARIES, WORK, Row

SCRIPT = BENCH.parent / "dev/servers"
FOREIGN_PREFIXES = ("AWS_", "HADOOP_", "HBASE_", "MYSQL_", "PG")

Result = TypeVar("Result")


@dataclass(frozen=True, order=True)
class Timed:
    seconds: float
    client_cpu: float
    server_cpu: float


def compared(job: str, peer: str, theirs: Timed, ours: Timed) -> Row:
    times = [f"{seconds:.3f}" if seconds < 0.1 else f"{seconds:.2f}" for seconds in [theirs.seconds, ours.seconds]]
    processor = [f"{seconds:.2f}" for seconds in [theirs.client_cpu, ours.client_cpu, ours.server_cpu]]
    return [job, peer, *times, f"{theirs.seconds / ours.seconds:.2f}x", *processor]


def best_of(contenders: Sequence[Callable[[], Result]], rounds: int, is_warm: bool = False) -> list[Result]:
    """The least result of each, in turns. One more round comes first if the server is not warm."""
    runs = [[contender() for contender in contenders] for _ in range(rounds if is_warm else rounds + 1)]
    return [min(results) for results in zip(*runs[-rounds:], strict=True)]


@dataclass(frozen=True)
class Server:
    variables: dict[str, str]
    process_ids: list[str]

    def run(self, script: str) -> str:
        """Runs a script that has the server's settings as variables, and returns what it printed."""
        words = ["bash", "-e", "-o", "pipefail", "-c", script]
        return subprocess.run(words, env=self.variables, cwd=WORK, check=True, stdout=subprocess.PIPE, text=True).stdout

    def race(self, scripts: Sequence[str], rounds: int, before: str = "") -> list[Timed]:
        """The best run of each script."""

        def turn(script: str) -> Timed:
            self.run(before)
            return self.time(script)[0]

        return best_of([partial(turn, script) for script in scripts], rounds)

    def time(self, script: str) -> tuple[Timed, str]:
        """Also returns what the script printed."""
        server, client, started = self._server_cpu(), client_cpu(), time.perf_counter()
        printed = self.run(script)
        return Timed(time.perf_counter() - started, client_cpu() - client, self._server_cpu() - server), printed

    def _server_cpu(self) -> float:
        """A child that ends during a count moves its time to its parent, so two counts must agree."""
        earlier, later = -1.0, family_cpu(self.process_ids)
        while abs(later - earlier) > 0.05:
            earlier, later = later, family_cpu(self.process_ids)
        return later


def client_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def family_cpu(process_ids: list[str]) -> float:
    """With their children, living or not: PostgreSQL has one for each connection."""
    ticks = 0
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(FileNotFoundError, ProcessLookupError):
            fields = (process / "stat").read_text().rpartition(")")[2].split()
            if process.name in process_ids or fields[1] in process_ids:
                ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


@contextmanager
def serving(name: str, clients: Sequence[str] = ()) -> Iterator[Server]:
    variables = {key: value for key, value in os.environ.items() if not key.startswith(FOREIGN_PREFIXES)}
    variables |= {"QUERN_SERVERS_DIR": str(WORK / "servers"), "PATH": f"{BINARIES}:{os.environ['PATH']}"}

    def servers(*arguments: str) -> list[str]:
        return subprocess.check_output([SCRIPT, *arguments], env=variables, text=True).splitlines()

    try:
        settings = [*servers("install", name, *clients), *servers("start", name)]
        variables |= dict(line.split("=", 1) for line in settings)
        yield Server(variables, re.findall(r"\((\d+)\)", "".join(servers("status"))))
    finally:
        servers("stop", name)
