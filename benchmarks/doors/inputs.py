"""Seeded tables unlike those of the other suites, and each as the doors take it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks import generate, raw_logs
from benchmarks.generate import labelled, near, phrases, zipf


def visits(rows):
    """Addresses of about 30 bytes, a tenth of them distinct, beside two other columns."""
    rng = np.random.default_rng(21)
    pages = phrases(rng, min(rows // 4, 2_000_000), words=2)
    pages = pc.binary_join_element_wise("/articles/", pc.replace_substring(pages, " ", "/"), "")
    name = pages.cast(pa.large_string()).take(zipf(rng, rows, len(pages), 1.1))
    return pa.table(
        {"name": name, "status": rng.choice([200, 304, 404], rows), "ms": zipf(rng, rows, 5000)}
    )


def orders(rows):
    """Order lines, 6 to an order, in which products go with a few others."""
    rng, products = np.random.default_rng(22), 30_000
    order = np.cumsum(rng.random(rows) < 1 / 6)
    sku = near(rng, zipf(rng, order[-1] + 1, products, 0.7)[order], products, spread=60)
    order, sku = np.divmod(np.unique(order * products + sku), products)
    return pa.table({"order": order + 100_000, "sku": labelled("SKU-", sku)})


def companies(rows, seed=23):
    """Distinct names of two words, of which a fifth are another with one letter changed."""
    rng = np.random.default_rng(20)
    firsts, lasts = phrases(rng, 50_000, words=1), phrases(rng, 2_000_000, words=1)
    rng = np.random.default_rng(seed)
    drawn = [each.take(zipf(rng, rows, len(each), 0.9)) for each in (firsts, lasts)]
    names = pc.binary_join_element_wise(*drawn, " ")
    typos = [
        pc.binary_replace_slice(names.take(rng.integers(0, rows, rows // 40)), at, at + 1, "y")
        for at in range(1, 11)
    ]
    names = pc.unique(pa.concat_arrays([names, *typos]))
    names = names.take(rng.permutation(len(names))[:rows])
    return pa.table({"name": names, "number": np.arange(len(names))})


def suppliers(rows):
    return companies(rows, seed=24)


def searches(rows):
    return pyarrow.csv.read_csv(generate.search_log(rows, seed=25))


def follows(rows):
    """Distinct edges, 8 to a vertex: within clubs of 40, and to the popular. No two are mirrors."""
    rng, count = np.random.default_rng(26), rows // 8
    sources = rng.integers(0, count, rows)
    in_club = np.minimum(sources // 40 * 40 + rng.integers(0, 40, rows), count - 1)
    targets = np.where(rng.random(rows) < 0.6, in_club, zipf(rng, rows, count, 0.5))
    pairs = np.minimum(sources, targets) * count + np.maximum(sources, targets)
    ends = np.stack(np.divmod(rng.permutation(np.unique(pairs[sources != targets])), count))
    ends = np.where(rng.random(ends.shape[1]) < 0.5, ends, ends[::-1])
    return pa.table(dict(zip(["source", "target"], rng.permutation(2 * count)[ends], strict=True)))


def transfers(rows):
    """Edges in order of time, 10 to an account: within clubs of 40, and to the popular."""
    rng, count = np.random.default_rng(27), rows // 10
    sources = rng.integers(0, count, rows)
    in_club = sources // 40 * 40 + rng.integers(0, 40, rows)
    targets = np.where(rng.random(rows) < 0.6, in_club, zipf(rng, rows, count, 0.5))
    return pa.table({"source": sources, "target": targets, "time": np.arange(rows)})


def stored(make, rows, extension):
    """The table's file. Parquet has PyArrow's defaults, and CSV no quotes."""
    name = f"doors-{make.__name__}-{rows}"
    path = generate.FOLDER / f"{name}.parquet"
    if not path.exists():
        generate.FOLDER.mkdir(parents=True, exist_ok=True)
        pq.write_table(make(rows), draft := path.with_suffix(".draft"))
        draft.rename(path)
    if extension == "parquet":
        return path
    path = generate.cached_csv(
        f"{name}.csv", lambda: [pq.read_table(stored(make, rows, "parquet"))]
    )
    return path if extension == "csv" else raw_logs.raw_log(path, extension)


def in_memory(make, rows, door):
    path = stored(make, rows, "parquet")
    if door == "Polars":
        import polars as pl

        return pl.read_parquet(path)
    table = pq.read_table(path)
    if door == "lists":
        return _as_lists(table)
    if door == "NetworkX":
        import networkx as nx

        return nx.Graph(zip(*table.to_pydict().values(), strict=True))
    return table.to_pandas() if door == "pandas" else table


def _as_lists(table):
    """Strings, baskets, or else a list for each column."""
    if "name" in table.column_names:
        return table["name"].to_pylist()
    if "sku" in table.column_names:
        grouped = table.group_by("order", use_threads=False).aggregate([("sku", "list")])
        return grouped["sku_list"].to_pylist()
    return table.to_pydict()
