"""Runs commands in turn, and keeps the best time and the highest memory of each."""

import hashlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parent
BINARIES = Path(os.environ.get("CARGO_TARGET_DIR", BENCH.parent / "target")) / "release"
WORK = Path(os.environ["QUERN_BENCH_DIR"])

Row = list[str]


@dataclass(frozen=True)
class Command:
    """A command that takes its output's path as one more argument."""

    words: Sequence[str | Path]
    output_name: str = "out.txt"
    prints_own_seconds: bool = False


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_mib: float
    digest: str
    lines: int


def race(commands: Sequence[Command], rounds: int, scratch: Path) -> list[Measured]:
    """Round by round, so that a slow minute of the machine hits every command alike."""
    runs = [[run(command, scratch) for command in commands] for _ in range(rounds)]
    best = []
    for command, results in zip(commands, zip(*runs, strict=True), strict=True):
        require_same_output(results, command)
        seconds, peak_mib = min(result.seconds for result in results), max(result.peak_mib for result in results)
        best.append(Measured(seconds, peak_mib, results[0].digest, results[0].lines))
    return best


def require_same_output(results: Sequence[Measured], subject: object) -> None:
    if len({result.digest for result in results}) != 1 or results[0].lines == 0:
        sys.exit(f"the outputs differ or are empty for {subject}: {results}")


def run(command: Command, scratch: Path) -> Measured:
    with tempfile.TemporaryDirectory(dir=scratch) as directory:
        output, usage = Path(directory, command.output_name), Path(directory, "usage")
        # GNU time, because a child of Python starts with Python's own peak memory on its record.
        words = ["time", "--format=%M", f"--output={usage}", *command.words, output]
        started = time.perf_counter()
        done = subprocess.run(words, stdout=subprocess.PIPE, check=True, env={**os.environ, "TMPDIR": directory})
        seconds = time.perf_counter() - started
        digest, lines = hashlib.sha256(), 0
        for path in sorted(output.glob("part-*")) if output.is_dir() else [output]:
            with path.open("rb") as file:
                while chunk := file.read(1 << 20):
                    digest.update(chunk)
                    lines += chunk.count(b"\n")
        seconds = float(done.stdout) if command.prints_own_seconds else seconds
        return Measured(seconds, int(usage.read_text()) / 1024, digest.hexdigest(), lines)
