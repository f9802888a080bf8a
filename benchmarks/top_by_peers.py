"""The peers of `longtail top`. As a script: top_by_peers.py duckdb|polars FILE"""

import sys


def with_duckdb(source, k):
    import duckdb

    connection = duckdb.connect()
    connection.execute("SET preserve_insertion_order = false; SET enable_progress_bar = false")
    if not isinstance(source, str):
        rows = (
            connection.from_df(source) if hasattr(source, "iloc") else connection.from_arrow(source)
        )
    elif source.endswith(".txt"):
        options = {"columns": {"term": "VARCHAR"}, "quotechar": "", "escapechar": ""}
        rows = connection.read_csv(source, header=False, auto_detect=False, sep="\x01", **options)
    else:
        rows = (
            connection.read_csv(source)
            if source.endswith(".csv")
            else connection.read_parquet(source)
        )
    return rows.aggregate("term, count(*) AS n").order("n DESC, term").limit(k).fetchall()


def with_polars(source, k):
    import polars as pl

    if not isinstance(source, str):
        rows = (source if isinstance(source, pl.DataFrame) else pl.DataFrame(source)).lazy()
    elif source.endswith(".txt"):
        rows = pl.scan_csv(
            source, has_header=False, separator="\x01", quote_char=None, schema={"term": pl.String}
        )
    else:
        rows = pl.scan_csv(source) if source.endswith(".csv") else pl.scan_parquet(source)
    order = {"by": ["len", "term"]}
    best = rows.group_by("term").len().top_k(k, reverse=[False, True], **order)
    return best.sort(descending=[True, False], **order).collect(engine="streaming").rows()


if __name__ == "__main__":
    for term, count in globals()[f"with_{sys.argv[1]}"](sys.argv[2], 10):
        print(f"{term},{count}")
