"""peers.py PEER JOB INPUT OUTPUT: runs a job on DuckDB or Polars, and prints its seconds without start-up."""

import sys
import time
from collections.abc import Callable

SCORE_COLUMNS = ["id", "name", "score", "age"]


def duckdb_job(job: str, source: str, target: str) -> Callable[[], object]:
    import duckdb

    connection = duckdb.connect()
    connection.execute("set enable_progress_bar = false")
    # No line holds this delimiter, so each is one value.
    lines = """read_csv($source, columns = {line: 'text'}, sep = chr(1), quote = '', escape = '',
                        header = false, auto_detect = false, max_line_size = 20000000)"""
    queries = {
        "wordcount": f"""
            with spaced as (select line.replace(chr(9), ' ').replace(chr(12), ' ') as line from {lines}),
                 words as (select unnest(line.string_split(' ')) as word from spaced)
            select word, count(*) from words where word != '' group by all order by word""",
        "totals": """
            select any_value(name), sum(score), any_value(age)
            from read_csv($source, columns = {id: 'int', name: 'text', score: 'int', age: 'int'},
                          sep = ' ', header = false)
            group by id order by id""",
        "sort": f"from {lines} order by line",
    }
    statement = f"copy ({queries[job]}) to $target (sep '\t', quote '', escape '', header false)"
    return lambda: connection.execute(statement, {"source": source, "target": target})


def polars_job(job: str, source: str, target: str) -> Callable[[], object]:
    import polars as pl

    if job == "totals":
        types = dict(zip(SCORE_COLUMNS, [pl.Int32, pl.String, pl.Int32, pl.Int32], strict=True))
        students = pl.scan_csv(source, has_header=False, separator=" ", schema=types).group_by("id")
        query = students.agg(pl.first("name"), pl.sum("score"), pl.first("age")).sort("id").select(SCORE_COLUMNS[1:])
    elif job == "wordcount":
        word = pl.col("text").str.replace_many({"\t": " ", "\f": " "}).str.split(" ").explode()
        words = pl.scan_lines(source, name="text").select(word).filter(pl.col("text") != "")
        query = words.group_by("text").len().sort("text")
    else:
        query = pl.scan_lines(source, name="text").sort("text")
    return lambda: query.sink_csv(target, include_header=False, separator="\t", quote_style="never", engine="streaming")


def main() -> None:
    peer, job, source, target = sys.argv[1:]
    run = {"duckdb": duckdb_job, "polars": polars_job}[peer](job, source, target)
    started = time.perf_counter()
    run()
    print(time.perf_counter() - started)


if __name__ == "__main__":
    main()
