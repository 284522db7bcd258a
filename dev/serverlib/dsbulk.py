"""DataStax's bulk loader for Cassandra, made of Maven's jars."""

from pathlib import Path

from .files import write_script
from .install import jars, java_home, once
from .shell import command_line

VERSION = "1.10.0"
MODULES = ["runner", "workflow-load", "workflow-unload", "connectors-csv", "batcher-reactor", "executor-reactor"]
MAIN = "com.datastax.oss.dsbulk.runner.DataStaxBulkLoader"


def install() -> Path:
    library = jars("dsbulk", [f"com.datastax.oss:dsbulk-{module}:{VERSION}" for module in MODULES])
    body = f'exec {command_line(java_home() / "bin/java", "-cp", library / "*", MAIN)} "$@"\n'

    def fill(folder: Path) -> None:
        write_script(folder / "dsbulk", body)

    return once("dsbulk", body, fill) / "dsbulk"
