"""Times shell commands against a real server, with the processor time of both sides."""

import os
import re
import resource
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from measure import BENCH, BINARIES, WORK

SCRIPT = BENCH.parent / "dev/servers"


@dataclass(frozen=True, order=True)
class Timed:
    seconds: float
    client_cpu: float
    server_cpu: float


@dataclass(frozen=True)
class Server:
    variables: dict[str, str]
    process_ids: list[str]

    def run(self, script: str) -> str:
        """Runs a script that has the server's settings as variables, and returns what it printed."""
        words = ["bash", "-e", "-o", "pipefail", "-c", script]
        return subprocess.run(words, env=self.variables, cwd=WORK, check=True, stdout=subprocess.PIPE, text=True).stdout

    def race(self, scripts: Sequence[str], rounds: int, before: str = "") -> list[Timed]:
        """The best run of each script, in turns. One more round comes first, to warm the server."""
        runs = [[self._time(script, before) for script in scripts] for _ in range(rounds + 1)]
        return [min(times) for times in zip(*runs[1:], strict=True)]

    def _time(self, script: str, before: str) -> Timed:
        self.run(before)
        start = self._clocks()
        self.run(script)
        return Timed(*(now - then for now, then in zip(self._clocks(), start, strict=True)))

    def _clocks(self) -> tuple[float, float, float]:
        clients = resource.getrusage(resource.RUSAGE_CHILDREN)
        stats = [Path("/proc", number, "stat").read_text().rpartition(")")[2].split() for number in self.process_ids]
        ticks = sum(int(field) for stat in stats for field in stat[11:15])
        return time.perf_counter(), clients.ru_utime + clients.ru_stime, ticks / os.sysconf("SC_CLK_TCK")


@contextmanager
def serving(name: str) -> Iterator[Server]:
    variables = {key: value for key, value in os.environ.items() if not key.startswith(("AWS_", "HADOOP_"))}
    variables |= {"QUERN_SERVERS_DIR": str(WORK / "servers"), "PATH": f"{BINARIES}:{os.environ['PATH']}"}

    def servers(*arguments: str) -> list[str]:
        return subprocess.check_output([SCRIPT, *arguments], env=variables, text=True).splitlines()

    try:
        variables |= dict(line.split("=", 1) for line in servers("start", name))
        yield Server(variables, re.findall(r"\((\d+)\)", "".join(servers("status"))))
    finally:
        servers("stop", name)
