"""Writes the Parquet files here with PyArrow. types.jsonl is what types.parquet holds, and is not made by a program."""

import datetime as dt
import uuid
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

COLUMNS = {
    "tiny": (-128, pa.int8()),
    "huge": (2**64 - 1, pa.uint64()),
    "half": (1.5, pa.float16()),
    "money": (Decimal("-12.50"), pa.decimal128(9, 2)),
    "wide": (Decimal("1" + "0" * 45 + ".5"), pa.decimal256(50, 1)),
    "word": ("é", pa.dictionary(pa.int8(), pa.string())),
    "long": ("a\nb", pa.large_string()),
    "fixed": (b"\x00\xff", pa.binary(2)),
    "id": (uuid.UUID(int=255).bytes, pa.uuid()),
    "day": (dt.date(1, 1, 1), pa.date32()),
    "time": (dt.time(23, 59, 59, 5000), pa.time32("ms")),
    "instant": (1736467200001, pa.timestamp("ms", "Asia/Shanghai")),
    "nanos": (-1, pa.timestamp("ns")),
    "list": ([1, None], pa.list_(pa.int32())),
    "map": ([(1, dt.date(2027, 1, 4))], pa.map_(pa.int32(), pa.date32())),
    "struct": ({"a": ['"'], "b": None}, pa.struct([("a", pa.list_(pa.string())), ("b", pa.bool_())])),
    "nothing": (None, pa.null()),
}

table = pa.table({name: pa.array([value, None], kind) for name, (value, kind) in COLUMNS.items()})
pq.write_table(table, "types.parquet", row_group_size=1, store_schema=False, write_statistics=False)
last = pa.table({"t": pa.array([dt.datetime.max], pa.timestamp("us"))})
pq.write_table(last, "spark_times.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
