"""table_peers.py PEER load|unload FILE: copies between a Parquet file and `orders` at $DATABASE_URL.

Prints its seconds and its processor time, both without start-up. It needs requirements-tables.txt.
"""

import os
import sys
import sysconfig
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

Copy = Callable[[], object]


def duckdb_copy(job: str, url: str, file: str) -> Copy:
    import duckdb

    scheme = urlsplit(url).scheme
    package = Path(sysconfig.get_path("purelib"), f"duckdb_extension_{scheme}_scanner")
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.load_extension(str(next(package.rglob("*.duckdb_extension"))))
    connection.execute("set enable_progress_bar = false")
    without_tls = "?ssl-mode=disabled" if scheme == "mysql" else ""
    connection.execute(f"attach '{url}{without_tls}' as server (type {scheme})")
    if job == "load":
        return lambda: connection.execute("insert into server.orders from read_parquet($1)", [file])
    # A load is faster in the key's order, but an unload in any.
    connection.execute("set preserve_insertion_order = false")
    return lambda: connection.execute("copy server.orders to $1 (format parquet)", [file])


def connectorx_unload(_: str, url: str, file: str) -> Copy:
    import connectorx
    from pyarrow import parquet

    def copy() -> None:
        parts = {"partition_on": "id", "partition_num": len(os.sched_getaffinity(0))}
        parquet.write_table(connectorx.read_sql(url, "select * from orders", return_type="arrow", **parts), file)

    return copy


def adbc_load(_: str, url: str, file: str) -> Copy:
    from adbc_driver_postgresql import dbapi
    from pyarrow import dataset

    cursor = dbapi.connect(url, autocommit=True).cursor()
    return lambda: cursor.adbc_ingest("orders", dataset.dataset(file).scanner().to_reader(), mode="append")


def main() -> None:
    peer, job, file = sys.argv[1:]
    prepare = {"DuckDB": duckdb_copy, "ConnectorX": connectorx_unload, "ADBC": adbc_load}[peer]
    copy = prepare(job, os.environ["DATABASE_URL"], file)
    started, processor = time.perf_counter(), time.process_time()
    copy()
    print(time.perf_counter() - started, time.process_time() - processor)


if __name__ == "__main__":
    main()
