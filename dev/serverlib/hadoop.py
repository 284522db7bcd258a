"""A HADOOP_HOME made of Maven's jars, and Hadoop's configuration files."""

import functools
import html
from collections.abc import Mapping
from pathlib import Path

from .files import write, write_script
from .install import jars, java_home, once
from .shell import quote

Properties = Mapping[str, object]

VERSION = "3.4.2"
ARTIFACTS = [
    *(f"org.apache.hadoop:hadoop-{module}:{VERSION}" for module in ["common", "hdfs", "hdfs-client"]),
    "org.lz4:lz4-java:1.8.0",
    "org.xerial.snappy:snappy-java:1.1.10.4",
]

# Follows the lines that set $java, $jars and $home.
LAUNCHER = """
export CLASSPATH="${HADOOP_CONF_DIR:+$HADOOP_CONF_DIR:}$home/etc/hadoop:$jars/*${HADOOP_CLASSPATH:+:$HADOOP_CLASSPATH}"
main=${1:?usage: hadoop fs|classpath|jar|CLASS|FILE.java [ARGUMENT...]}
shift
case $main in
    classpath) echo "$CLASSPATH"; exit ;;
    fs) main=org.apache.hadoop.fs.FsShell ;;
    jar) main=org.apache.hadoop.util.RunJar ;;
esac
exec "$java" --add-opens=java.base/java.lang=ALL-UNNAMED -Djava.net.preferIPv4Stack=true \\
    ${KRB5_CONFIG:+"-Djava.security.krb5.conf=$KRB5_CONFIG"} $HADOOP_OPTS "$main" "$@"
"""

LOGGING = """\
hadoop.log.level=WARN
log4j.rootLogger=${hadoop.log.level},stderr
log4j.appender.stderr=org.apache.log4j.ConsoleAppender
log4j.appender.stderr.target=System.err
log4j.appender.stderr.layout=org.apache.log4j.PatternLayout
log4j.appender.stderr.layout.ConversionPattern=%d %p %c{1}: %m%n
log4j.logger.org.apache.hadoop.util.NativeCodeLoader=ERROR
log4j.logger.http.requests=WARN
"""


@functools.cache
def install() -> Path:
    places = f"java={quote(java_home() / 'bin/java')}\njars={quote(jars('hadoop', ARTIFACTS))}\n"

    def fill(home: Path) -> None:
        write_script(home / "bin/hadoop", f"{places}home={quote(home)}\n{LAUNCHER}")
        write(home / "etc/hadoop/log4j.properties", LOGGING)

    return once("hadoop", (places, LAUNCHER, LOGGING), fill)


def write_properties(file: Path, properties: Properties) -> None:
    lines = [
        f"  <property><name>{name}</name><value>{html.escape(str(value))}</value></property>\n"
        for name, value in properties.items()
    ]
    write(file, f'<?xml version="1.0"?>\n<configuration>\n{"".join(lines)}</configuration>\n')


def write_configuration(folder: Path, properties: Properties) -> Path:
    """Puts each property in the file where an administrator would."""
    for file, is_for_hdfs in [("core-site.xml", False), ("hdfs-site.xml", True)]:
        chosen = {name: value for name, value in properties.items() if name.startswith("dfs.") == is_for_hdfs}
        write_properties(folder / file, chosen)
    return folder
