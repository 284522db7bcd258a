"""Installs, starts and stops real servers on loopback, for the tests."""

import argparse
import importlib
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from .files import CACHE, locked
from .server import Server, State
from .shell import Failure, Variables, report

# Each class is imported on demand, because most calls only print the settings of a running server.
KINDS = {
    "cassandra": "cassandra.Cassandra",
    "cassandra-cluster": "cassandra_cluster.CassandraCluster",
    "cassandra-strict": "cassandra_strict.CassandraStrict",
    "hbase": "hbase.Hbase",
    "hbase-cluster": "hbase_cluster.HbaseCluster",
    "hbase-kerberos": "hbase_kerberos.HbaseKerberos",
    "hdfs": "hdfs.Hdfs",
    "hdfs-by-name": "hdfs_by_name.HdfsByName",
    "hdfs-ha": "hdfs_ha.HdfsHa",
    "hdfs-kerberos": "hdfs_kerberos.HdfsKerberos",
    "mariadb": "mariadb.Mariadb",
    "mysql": "mysql.Mysql",
    "postgres": "postgres.Postgres",
    "s3": "s3.S3",
}
# Clients that need no server: the module that installs each, and the setting that tells where it is.
CLIENTS = {"dsbulk": "DSBULK", "hadoop": "HADOOP_HOME", "sqlite": "SQL"}
ROOT = Path(os.environ.get("QUERN_SERVERS_DIR") or CACHE / "servers").resolve()


def kind(name: str) -> type[Server]:
    module, class_name = KINDS[name].split(".")
    return getattr(importlib.import_module(f"{__package__}.kinds.{module}"), class_name)


def show(settings: Variables) -> None:
    for key, value in settings.items():
        print(f"{key}={value}", flush=True)


def install(names: list[str]) -> None:
    for name in names or KINDS:
        if name in CLIENTS:
            show({CLIENTS[name]: importlib.import_module(f"{__package__}.{name}").install()})
        else:
            kind(name).install()


def start(names: list[str]) -> None:
    for name in names:
        state = State(ROOT / name)
        with locked(state.folder):
            if not state.is_whole():
                report(f"starting {name}")
                kind(name)(state).bring_up()
            show(state.settings())


def kill(name: str, node: str) -> None:
    state = State(ROOT / name)
    with locked(state.folder):
        nodes = state.nodes()
        if node not in nodes:
            raise Failure(f"{name} has no node {node}, only {', '.join(nodes)}" if nodes else f"{name} is stopped")
        nodes[node].kill()


def stop(names: list[str]) -> None:
    for name in names or KINDS:
        state = State(ROOT / name)
        with locked(state.folder):
            state.delete()


def status() -> None:
    for name in KINDS:
        nodes = State(ROOT / name).nodes()
        words = [f"{node} ({process.pid if process.is_alive() else 'dead'})" for node, process in nodes.items()]
        print(f"{name}: {', '.join(words) or 'stopped'}")


def parser() -> argparse.ArgumentParser:
    def one_of(*names: str) -> Callable[[str], str]:
        # Before Python 3.12, `choices` refuses an empty list of arguments.
        def check(word: str) -> str:
            if word not in names:
                raise argparse.ArgumentTypeError(f"{word} is not one of {', '.join(names)}")
            return word

        return check

    parser = argparse.ArgumentParser(prog="dev/servers", description=__doc__, epilog=f"Names: {', '.join(KINDS)}.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    command = commands.add_parser("install", help=f"fetch the servers' programs, or a client: {', '.join(CLIENTS)}")
    command.add_argument("names", metavar="NAME", nargs="*", type=one_of(*KINDS, *CLIENTS), help="default: all")
    command.set_defaults(action=install)

    command = commands.add_parser("start", help="start whatever is not running, and print the settings")
    command.add_argument("names", metavar="NAME", nargs="+", type=one_of(*KINDS))
    command.set_defaults(action=start)

    command = commands.add_parser("kill", help="send SIGKILL to one process of a server")
    command.add_argument("name", metavar="NAME", type=one_of(*KINDS))
    command.add_argument("node", metavar="NODE")
    command.set_defaults(action=kill)

    command = commands.add_parser("stop", help="stop servers and delete their data")
    command.add_argument("names", metavar="NAME", nargs="*", type=one_of(*KINDS), help="default: all")
    command.set_defaults(action=stop)

    commands.add_parser("status", help="list the servers and their nodes").set_defaults(action=status)
    return parser


def main() -> None:
    arguments = vars(parser().parse_args())
    # Unwind, so that an interrupted start takes its processes with it.
    for interruption in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(interruption, lambda number, _: sys.exit(128 + number))
    try:
        arguments.pop("action")(**arguments)
    except (Failure, OSError) as failure:
        sys.exit(f"dev/servers: {failure}")
