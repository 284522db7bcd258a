"""`quern fs` beside `hadoop fs`, and a word count on HDFS beside one on a local file."""

import shlex
from collections.abc import Iterator

from inputs import Inputs
from measure import Row
from served import compared, serving

SHELLS = ["$HADOOP_HOME/bin/hadoop fs", "quern fs"]


def hdfs(inputs: Inputs, rounds: int) -> Iterator[Row]:
    yield ["Job", "Peer", "Peer, s", "quern, s", "Faster by", "Peer's CPU, s", "quern's CPU, s", "HDFS's CPU, s"]
    prose, code = (shlex.quote(str(inputs.path(name))) for name in ["prose.txt", "code.txt"])
    with serving("hdfs") as server:
        puts = server.race([f"{shell} -put {prose} /prose.txt" for shell in SHELLS], rounds, "quern fs -rm -f /prose.txt; sync")
        server.run(f"quern fs -put {code} /code.txt; sync")
        for shell in SHELLS:
            server.run(f"{shell} -cat /prose.txt | cmp - {prose}")
        server.run(f"cmp <({SHELLS[0]} -ls /) <({SHELLS[1]} -ls /)")
        yield compared("`ls`", "`hadoop fs`", *server.race([f"{shell} -ls /" for shell in SHELLS], 3 * rounds))
        yield compared("`put` of prose.txt", "`hadoop fs`", *puts)
        cats = server.race([f"{shell} -cat /prose.txt > /dev/null" for shell in SHELLS], rounds)
        yield compared("`cat` of prose.txt", "`hadoop fs`", *cats)
        for name, local in [("prose.txt", prose), ("code.txt", code)]:
            counts = [f"quern wordcount -q {source} counts" for source in [local, f"hdfs:///{name}"]]
            yield compared(f"Word count of {name}", "quern, local file", *server.race(counts, rounds, "rm -rf counts"))
            server.run(f"quern wordcount -q {local} - | cmp - <(cat counts/part-*); rm -r counts")
