"""Runs the CQL statements on standard input through Apache's Python driver, and prints their rows."""

import argparse
import re
import sys
from collections.abc import Iterator

from cassandra import ConsistencyLevel
from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import EXEC_PROFILE_DEFAULT, Cluster, ExecutionProfile, Session
from cassandra.cqltypes import EMPTY, CassandraType
from cassandra.policies import FallthroughRetryPolicy, RoundRobinPolicy, WhiteListRoundRobinPolicy
from cassandra.query import SimpleStatement, tuple_factory

# A doubled quote reads as two quoted pieces in a row, which comes to the same.
PIECE = re.compile(
    r"""(?P<comment> (?:--|//)[^\r\n]* | /\*.*?\*/ )
      | '[^']*' | "[^"]*" | \$\$.*?\$\$
      | (?P<unclosed> ['"] | \$\$ | /\* )
      | [^'"$;/-]+ | .""",
    re.DOTALL | re.VERBOSE,
)
BATCH_START = re.compile(r"\s*begin\s", re.IGNORECASE)
BATCH_END = re.compile(r"\bapply\s+batch\s*$", re.IGNORECASE)
CONSISTENCY = re.compile(r"consistency\s+(\w+)", re.IGNORECASE)
PATIENCE_SECONDS = 120


def statements(script: str) -> Iterator[str]:
    pieces: list[str] = []
    since_semicolon = 0
    in_batch = False
    for piece in PIECE.finditer(script):
        if piece["unclosed"]:
            sys.exit(f"cql: nothing closes {script[piece.start() :][:60]}")
        if piece[0] == ";":
            part = "".join(pieces[since_semicolon:])
            in_batch = bool(in_batch or BATCH_START.match(part)) and not BATCH_END.search(part)
            if not in_batch:
                yield "".join(pieces).strip()
                pieces, since_semicolon = [], 0
                continue
            since_semicolon = len(pieces) + 1
        pieces.append(" " if piece["comment"] else piece[0])
    yield "".join(pieces).strip()


def cell(value: object) -> str:
    match value:
        case None:
            return "NULL"
        case bool():
            return str(value).lower()
        case bytes():
            return f"0x{value.hex()}"
        case _:
            return "" if value is EMPTY else str(value)


def connect(arguments: argparse.Namespace) -> Session:
    # Otherwise a number of no bytes would read as NULL.
    CassandraType.support_empty_values = True
    profile = ExecutionProfile(
        load_balancing_policy=WhiteListRoundRobinPolicy([arguments.via]) if arguments.via else RoundRobinPolicy(),
        retry_policy=FallthroughRetryPolicy(),
        request_timeout=PATIENCE_SECONDS,
        row_factory=tuple_factory,
    )
    cluster = Cluster(
        [arguments.via] if arguments.via else arguments.hosts.split(","),
        arguments.port,
        auth_provider=arguments.user and PlainTextAuthProvider(arguments.user, arguments.password),
        execution_profiles={EXEC_PROFILE_DEFAULT: profile},
        protocol_version=4,
        connect_timeout=PATIENCE_SECONDS,
        control_connection_timeout=PATIENCE_SECONDS,
        schema_metadata_enabled=False,
        token_metadata_enabled=False,
    )
    return cluster.connect(wait_for_all_pools=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="cql", description=__doc__)
    parser.add_argument("--hosts", required=True, help="addresses, with commas between them")
    parser.add_argument("--port", required=True, type=int)
    parser.add_argument("--user")
    parser.add_argument("--password")
    parser.add_argument("--via", metavar="ADDRESS", help="the only node to send statements to")
    arguments = parser.parse_args()
    script = sys.stdin.buffer.read().decode()
    consistency, statement = ConsistencyLevel.QUORUM, "connecting"
    try:
        session = connect(arguments)
        for statement in filter(None, statements(script)):
            if level := CONSISTENCY.fullmatch(statement):
                consistency = ConsistencyLevel.name_to_value[level[1].upper()]
                continue
            for row in session.execute(SimpleStatement(statement, consistency_level=consistency)):
                sys.stdout.buffer.write(("\t".join(map(cell, row)) + "\n").encode())
    except Exception as error:  # The driver's errors have no other base in common.
        sys.exit(f"cql: {statement[:200]}: {type(error).__name__}: {error}")


if __name__ == "__main__":
    main()
