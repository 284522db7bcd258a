"""Apache Cassandra made of Maven's jars, and the clients that come with each server."""

import functools
import sys
from pathlib import Path

from . import jvm
from .files import write
from .install import jars, python_package
from .shell import Word

VERSION = "5.0.9"
DRIVER_VERSION = "3.30.1"
DAEMON = "org.apache.cassandra.service.CassandraDaemon"
NODETOOL = "org.apache.cassandra.tools.NodeTool"
SSTABLEDUMP = "org.apache.cassandra.tools.SSTableExport"

REFLECTION = [
    *jvm.opens("java.base", "java.io java.lang java.lang.module java.lang.ref java.lang.reflect java.math java.net"),
    *jvm.opens("java.base", "java.nio java.util java.util.concurrent java.util.concurrent.atomic sun.nio.ch"),
    *jvm.opens("java.base", "jdk.internal.loader jdk.internal.math jdk.internal.misc jdk.internal.module"),
    *jvm.opens("java.base", "jdk.internal.ref jdk.internal.reflect jdk.internal.util.jar"),
    *jvm.opens("java.management.rmi", "com.sun.jmx.remote.internal.rmi"),
    *jvm.opens("java.rmi", "sun.rmi.registry sun.rmi.server"),
    *jvm.opens("java.sql", "java.sql"),
    *jvm.opens("jdk.management", "com.sun.management.internal"),
    "-Dio.netty.tryReflectionSetAccessible=true",
]

LOGGING = """\
<configuration>
  <appender name="stderr" class="ch.qos.logback.core.ConsoleAppender">
    <target>System.err</target>
    <encoder><pattern>%d %level %logger{0}: %message%n</pattern></encoder>
  </appender>
  <root level="${log.level:-ERROR}"><appender-ref ref="stderr"/></root>
</configuration>
"""


@functools.cache
def library() -> Path:
    return jars("cassandra", [f"org.apache.cassandra:cassandra-all:{VERSION}"])


@functools.cache
def driver() -> Path:
    return python_package("cassandra-driver", DRIVER_VERSION)


def java(folder: Path, *options: Word) -> list[Word]:
    """A JVM with Cassandra's classes, for the server in a folder."""
    logging = f"-Dlogback.configurationFile={write(folder / 'logback.xml', LOGGING)}"
    return jvm.java(folder, *REFLECTION, logging, "-cp", library() / "*", *options)


def cql(*options: Word) -> list[Word]:
    program = Path(__file__).parent / "programs/cql.py"
    # Without site-packages, from which the driver would import whatever it has a use for.
    return ["env", "-i", f"PYTHONPATH={driver()}", sys.executable, "-S", program, *options]
