"""Counts bench.orders at $CASSANDRA_PORT by token range. It needs requirements-tables.txt.

Prints the rows, then its seconds and its processor time, both without start-up.
"""

import itertools
import os
import time

from cassandra.cluster import Cluster
from cassandra.concurrent import execute_concurrent_with_args

RANGES = 256
QUERY = "select count(*) from bench.orders where token(id) > ? and token(id) <= ?"


def main() -> None:
    # No key has the lowest token.
    edges = [*range(-(2**63), 2**63, 2**64 // RANGES), 2**63 - 1]
    at_once = 2 * len(os.sched_getaffinity(0))
    with Cluster(["127.0.0.1"], int(os.environ["CASSANDRA_PORT"]), protocol_version=4) as cluster:
        session = cluster.connect()
        query = session.prepare(QUERY)
        started, processor = time.perf_counter(), time.process_time()
        answers = execute_concurrent_with_args(session, query, itertools.pairwise(edges), concurrency=at_once)
        rows = sum(result.one()[0] for _, result in answers)
        print(rows, time.perf_counter() - started, time.process_time() - processor)


if __name__ == "__main__":
    main()
