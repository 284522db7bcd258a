"""Times quern beside its peers, checks that all give the same result, and prints Markdown tables."""

import argparse
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from cassandra_jobs import CASSANDRA_JOBS, cassandra
from hbase_jobs import HBASE_JOBS, hbase
from hdfs import hdfs
from inputs import Inputs
from measure import BENCH, BINARIES, WORK, Command, Measured, Row, race, require_same_output
from tables import mysql, postgres

LIMIT = "--memory=256MiB"


@dataclass(frozen=True)
class Job:
    name: str
    input: str
    programs: list[str]
    options: str = ""

    def command(self, program: str, source: Path, *flags: str, output_name: str = "out.txt") -> Command:
        return quern(program, f"{source}{self.options}", *flags, output_name=output_name)


JOBS = [
    Job("wordcount", "prose.txt", ["quern wordcount", "wordcount"]),
    Job("wordcount", "code.txt", ["quern wordcount", "wordcount"]),
    Job("totals", "scores.txt", ["student_totals"], "?format=csv&delimiter=space&header=false"),
    Job("sort", "records.txt", ["quern sort"]),
]


def quern(program: str, *arguments: str | Path, output_name: str = "out.txt") -> Command:
    binary, *subcommand = program.split()
    return Command([BINARIES / binary, *subcommand, "--quiet", *arguments], output_name)


def peer(name: str, job: str, source: Path) -> Command:
    return Command([sys.executable, BENCH / "peers.py", name, job, source], prints_own_seconds=True)


def seconds(result: Measured) -> str:
    return f"{result.seconds:.2f}"


def ratio(slow: Measured, fast: Measured) -> str:
    return f"{slow.seconds / fast.seconds:.1f}x"


def speed(inputs: Inputs, rounds: int) -> Iterator[Row]:
    yield ["Program", "Input", "DuckDB, s", "Polars, s", "quern, s", "Faster by", "To parts, s", "Faster by", "Peak, MiB"]
    for job in JOBS:
        source = inputs.path(job.input)
        ours = [job.command(program, source, output_name=name) for program in job.programs for name in ["out.txt", "out"]]
        peers = [peer(name, job.name, source) for name in ["duckdb", "polars"]]
        duckdb, polars, *results = race([*peers, *ours], rounds, WORK)
        require_same_output([duckdb, polars, *results], job)
        fastest = min(duckdb, polars, key=lambda result: result.seconds)
        for program, file, parts in zip(job.programs, results[::2], results[1::2], strict=True):
            timings = [seconds(file), ratio(fastest, file), seconds(parts), ratio(fastest, parts)]
            yield [f"`{program}`", job.input, seconds(duckdb), seconds(polars), *timings, f"{file.peak_mib:.0f}"]


def small(inputs: Inputs, rounds: int) -> Iterator[Row]:
    yield ["Program", "Input", "Whole process, ms"]
    for name, repeats in [("tiny.txt", 20), ("small-files", 1)]:
        programs = JOBS[0].programs
        results = race([quern(program, inputs.path(name)) for program in programs], rounds * repeats, WORK)
        require_same_output(results, name)
        for program, result in zip(programs, results, strict=True):
            yield [f"`{program}`", name, f"{result.seconds * 1000:.1f}"]


def memory(inputs: Inputs, rounds: int) -> Iterator[Row]:
    yield ["Program", "Input", "No limit, s", "256 MiB, s", "Time", "Peak, MiB"]
    cases = [(job.programs[0], job.input, [f"{inputs.path(job.input)}{job.options}"]) for job in JOBS[1:]]
    one_key = [str(inputs.path(name)) for name in ["one-customer.csv", "many-orders.csv"]]
    for program, name, sources in [*cases, ("join", "one key, 100 million values", one_key)]:
        free, limited = race([quern(program, *sources), quern(program, *sources, LIMIT)], rounds, WORK)
        require_same_output([free, limited], name)
        yield [f"`{program}`", name, seconds(free), seconds(limited), ratio(limited, free), f"{limited.peak_mib:.0f}"]


def scaling(inputs: Inputs, rounds: int) -> Iterator[Row]:
    yield ["Program", "Input", "A tenth, s", "All, s", "Time", "Time at 256 MiB"]
    runs = 2 * rounds + 2
    for job in JOBS:
        sources = [inputs.tenth(job.input), inputs.path(job.input)]
        commands = [job.command(job.programs[0], source, *flags) for flags in [[], [LIMIT]] for source in sources]
        # Back to back: a virtual machine hands idle memory to its host within seconds, and in turns only
        # the large runs would pay for getting it back.
        tenth, whole, limited_tenth, limited_whole = (race([command], runs, WORK)[0] for command in commands)
        require_same_output([tenth, limited_tenth], job)
        require_same_output([whole, limited_whole], job)
        ratios = [ratio(whole, tenth), ratio(limited_whole, limited_tenth)]
        yield [f"`{job.programs[0]}`", job.input, seconds(tenth), seconds(whole), *ratios]


Table = Callable[[Inputs, int], Iterator[Row]]

TABLES: dict[str, Table] = {
    table.__name__: table for table in [speed, small, memory, scaling, hdfs, mysql, postgres, cassandra, hbase]
}
# Single rows of the slowest tables.
ROWS: dict[str, Table] = {
    **{f"cassandra-{job}": partial(cassandra, jobs=[job]) for job in CASSANDRA_JOBS},
    **{f"hbase-{job}": partial(hbase, jobs=[job]) for job in HBASE_JOBS},
}
GROUPS = {"tables": ["mysql", "postgres"]}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    choices = [*TABLES, *GROUPS, *ROWS]
    parser.add_argument("--only", action="append", choices=choices, help="what to make; may be repeated")
    parser.add_argument("--rounds", type=int, default=3, help="how often each command runs; the best counts")
    arguments = parser.parse_args()
    inputs = Inputs(WORK / "inputs")
    for name in [name for word in arguments.only or TABLES for name in GROUPS.get(word, [word])]:
        print(f"\n## {name}\n")
        for number, row in enumerate((TABLES | ROWS)[name](inputs, arguments.rounds)):
            print("|", " | ".join(row), "|", flush=True)
            if number == 0:
                print("|---" * len(row) + "|")


if __name__ == "__main__":
    main()
