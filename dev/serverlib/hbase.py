"""HBase made of Maven's jars, and a script that runs Java programs with its client."""

import functools
from pathlib import Path

from . import hadoop, jvm
from .files import write, write_script
from .install import jars, java_home
from .shell import Word, command_line, quote

VERSION = "2.6.4-hadoop3"
ZOOKEEPER = "org.apache.zookeeper.server.ZooKeeperServerMain"
MASTER = "org.apache.hadoop.hbase.master.HMaster"
REGION_SERVER = "org.apache.hadoop.hbase.regionserver.HRegionServer"
AWAIT = Path(__file__).parent / "programs/AwaitHbase.java"

REFLECTION = [
    *jvm.opens("java.base", "java.io java.lang java.lang.reflect java.nio java.util java.util.concurrent"),
    *jvm.opens("java.base", "jdk.internal.misc jdk.internal.ref sun.net.dns sun.net.util sun.nio.ch"),
    "-Dorg.apache.hbase.thirdparty.io.netty.tryReflectionSetAccessible=true",
]

# Follows the lines that set $javac, $jars, $configuration and $compiled, and define `jvm`.
LAUNCHER = """
main=${1:?usage: hbase-java CLASS|FILE.java [ARGUMENT...]}
shift
path="$jars/*:$configuration${HBASE_CLASSPATH:+:$HBASE_CLASSPATH}"
case $main in *.java)
    # Compiled once for each text. A rename publishes the classes, since calls may overlap.
    classes=$compiled/$(sha256sum <"$main" | cut -c1-16)
    if [ ! -d "$classes" ]; then
        mkdir -p "$compiled" && draft=$(mktemp -d "$classes.XXXXXX") || exit
        "$javac" -J-XX:+UseSerialGC -J-XX:TieredStopAtLevel=1 -proc:none -encoding UTF-8 \\
            -cp "$path" -d "$draft" "$main" >&2 || exit
        mv -T "$draft" "$classes" 2>/dev/null || rm -r "$draft"
    fi
    path=$path:$classes main=$(basename "$main" .java)
esac
jvm ${HBASE_OPTS--XX:+UseSerialGC -XX:TieredStopAtLevel=1} -cp "$path" "$main" "$@"
"""


@functools.cache
def library() -> Path:
    return jars("hbase", [f"org.apache.hbase:hbase-server:{VERSION}"])


def java(folder: Path, *options: Word) -> list[Word]:
    """A JVM that can run HBase's classes, for the server in a folder."""
    logging = f"-Dlog4j.configuration={write(folder / 'log4j.properties', hadoop.LOGGING).as_uri()}"
    return jvm.java(folder, *REFLECTION, logging, "-Dfile.encoding=UTF-8", *options)


def write_configuration(folder: Path, properties: hadoop.Properties) -> None:
    """Hadoop's classes do not look in hbase-site.xml."""
    for_hadoop = {name: value for name, value in properties.items() if name.startswith("hadoop.")}
    for_hbase = {name: value for name, value in properties.items() if name not in for_hadoop}
    hadoop.write_properties(folder / "core-site.xml", for_hadoop)
    hadoop.write_properties(folder / "hbase-site.xml", for_hbase)


def write_launcher(file: Path, configuration: Path, *options: Word) -> Path:
    folder = file.parent
    places = {
        "javac": java_home() / "bin/javac",
        "jars": library(),
        "configuration": configuration,
        "compiled": folder / "classes",
    }
    header = "".join(f"{name}={quote(place)}\n" for name, place in places.items())
    command = command_line(*java(folder, "-Dhadoop.log.level=ERROR", *options))
    return write_script(file, f'{header}jvm() {{ exec {command} "$@"; }}\n{LAUNCHER}')
