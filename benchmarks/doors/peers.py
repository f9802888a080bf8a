"""What a user would write with other libraries, from any door's input to a table.

A source is what Longtail gets: lists, a frame, an Arrow table or a path. Files are read, and CSV is
written, by Polars or DuckDB, the fastest at both. Imports are local, so that a process pays only
for its own.

As a script: python -m benchmarks.doors.peers PEER OPTIONS_AS_JSON FILE...
"""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path


def _frame(source, **parsing):
    """A Polars frame."""
    import polars as pl

    if not isinstance(source, str):
        return pl.DataFrame({"name": source} if isinstance(source, list) else source)
    if source.endswith(".parquet"):
        return pl.read_parquet(source)
    return pl.read_csv(sys.stdin.buffer.read() if source == "-" else source, **parsing)


def _lazy(source):
    import polars as pl

    if isinstance(source, str) and source != "-":
        return pl.scan_csv(source) if source.endswith(".csv") else pl.scan_parquet(source)
    return _frame(source).lazy()


def _connect(database):
    import duckdb

    connection = duckdb.connect(database)
    connection.execute("SET preserve_insertion_order = false; SET enable_progress_bar = false")
    return connection


def _duckdb(source, database=":memory:", **parsing):
    """A connection on which the source is the view `input`."""
    connection = _connect(database)
    if isinstance(source, str) and source != "-":
        connection.execute(f"CREATE TEMP VIEW input AS FROM '{source}'")
    else:
        is_table = not isinstance(source, list | dict | str)
        connection.register("input", source if is_table else _frame(source, **parsing))
    return connection


def top_by_polars(source):
    order = {"by": ["len", "name"]}
    best = _lazy(source).group_by("name").len().top_k(10, reverse=[False, True], **order)
    return best.rename({"len": "count"}).collect(engine="streaming")


def top_by_duckdb(source):
    query = "SELECT name, count(*) AS count FROM input GROUP BY name ORDER BY 2 DESC, 1 LIMIT 10"
    return _duckdb(source).sql(query).pl()


def _baskets(source):
    if isinstance(source, list):
        return source
    return _frame(source).group_by("order").agg("sku")["sku"].to_list()


def itemsets_by_pyfim(source, min_count):
    import fim

    return _tabled(fim.fpgrowth(_baskets(source), supp=-min_count), ["items", "count"])


def rules_by_pyfim(source, min_count):
    import fim

    options = {"target": "r", "conf": 50, "zmin": 2, "mode": "o", "report": "ascl"}
    found = fim.fpgrowth(_baskets(source), supp=-min_count, **options)
    return _tabled(found, ["consequent", "antecedent", "count", "support", "confidence", "lift"])


def _tabled(rows, names):
    """Rows as they are in a program, and as a frame on their way to a pipe."""
    if __name__ != "__main__":
        return Rows(rows, names)
    import polars as pl
    import pyarrow as pa

    return pl.from_arrow(pa.table(list(map(pa.array, zip(*rows, strict=True))), names))


class Rows:
    """Python's tuples, which become a table only after the timing."""

    def __init__(self, rows, names):
        self._rows, self._names = rows, names

    def __arrow_c_stream__(self, requested_schema=None):
        import pyarrow as pa

        columns = list(map(list, zip(*self._rows, strict=True)))
        return pa.table(columns, self._names).__arrow_c_stream__()


def itemsets_by_rusket(source, min_count):
    """At its compiled function. The rows of an order are known to be adjacent and distinct."""
    import numpy as np
    import polars as pl
    import pyarrow as pa
    from rusket import _rusket

    if isinstance(source, list):
        baskets = pl.from_arrow(pa.array(source))
        lengths, items = baskets.list.len(), baskets.explode()
    else:
        orders = _frame(source)
        lengths, items = orders["order"].rle().struct.field("len"), orders["sku"]
    names = items.unique()
    codes = items.cast(pl.Enum(names)).to_physical().cast(pl.Int32).to_numpy()
    offsets = np.append(0, lengths.cum_sum().to_numpy()).astype(np.int32)
    counts, ends, found = _rusket.fpgrowth_from_csr(offsets, codes, len(names), min_count, None)
    lists = pa.ListArray.from_arrays(ends.astype(np.int32), names.gather(found).to_arrow())
    return pl.DataFrame({"items": lists, "count": counts})


def _names(source):
    """A frame in which codes stay text."""
    return _frame(source, infer_schema=False)


def _strings(source):
    return source if isinstance(source, list) else _names(source)["name"].to_list()


def similar_by_symscan(source):
    import polars as pl
    import symscan

    found = symscan.get_neighbors_within(_strings(source), max_distance=1)
    return pl.DataFrame(dict(zip(["left", "right", "distance"], found, strict=True)))


def join_by_symscan(left, right):
    import polars as pl
    import symscan

    frames = [_names(left), _names(right)]
    texts = map(_strings, [left, right] if isinstance(left, list) else frames)
    *rows, distances = symscan.get_neighbors_across(*texts, max_distance=1)
    sides = [frames[0][rows[0]], frames[1][rows[1]].select(pl.all().name.suffix("_right"))]
    return sides[0].hstack(sides[1]).with_columns(distance=distances)


def dedupe_by_symscan(source):
    """Chains of matches. The representative is any of its cluster."""
    import numpy as np
    import symscan
    from scipy.sparse import coo_array, csgraph

    frame = _names(source)
    texts = source if isinstance(source, list) else _strings(frame)
    left, right, distances = symscan.get_neighbors_within(texts, max_distance=1)
    pairs = coo_array((distances + 1, (left, right)), (len(frame),) * 2)
    count, labels = csgraph.connected_components(pairs, directed=False)
    leaders = np.empty(count, np.int64)
    leaders[labels] = np.arange(len(frame))
    rows = leaders[labels]
    return frame.with_columns(cluster=rows, representative=frame["name"][rows])


def tfidf_by_string_grouper(source):
    """By default it keeps 20 matches for a string, and leaves a core idle."""
    import os

    import pandas as pd
    import polars as pl
    from string_grouper import match_strings

    text = source["name"] if isinstance(source, pd.DataFrame) else pd.Series(_strings(source))
    found = match_strings(
        text, min_similarity=0.8, max_n_matches=1000, number_of_processes=os.cpu_count()
    )
    columns = {"left": found.left_index, "right": found.right_index, "similarity": found.similarity}
    return pl.DataFrame(columns).filter(pl.col("left") < pl.col("right"))


def build_by_duckdb(source, path):
    """Only the top-10 pair lists."""
    from benchmarks.pairs_in_duckdb import write_pairs

    Path(path).unlink(missing_ok=True)
    with _duckdb(source, path, try_parse_dates=True) as connection:
        write_pairs(connection, "searches")


def _raw_build(extension, source, path):
    from benchmarks.pairs_in_duckdb import RAW_LOGS, write_pairs

    Path(path).unlink(missing_ok=True)
    with _connect(path) as connection:
        searches = RAW_LOGS[extension].format(log="/dev/stdin" if source == "-" else source)
        connection.execute(f"CREATE TEMP VIEW input AS {searches}")
        write_pairs(connection, "searches")


access_log_by_duckdb = partial(_raw_build, "log")
events_by_duckdb = partial(_raw_build, "jsonl")


def _numbered(source):
    """The ids, and the edges' ends as positions among them."""
    import numpy as np

    if isinstance(source, dict):
        ends = np.array(list(source.values()))
    else:
        ends = _frame(source).to_numpy().T
    is_used = np.zeros(ends.max() + 1, bool)
    is_used[ends] = True
    return np.flatnonzero(is_used), (np.cumsum(is_used, dtype=np.int32) - 1)[ends]


def _networkit(source):
    import networkit as nk
    import numpy as np

    ids, ends = _numbered(source)
    return ids, nk.GraphFromCoo(tuple(np.ascontiguousarray(ends, np.uint64)), len(ids))


def _scipy(source):
    import numpy as np
    from scipy.sparse import coo_array

    ids, ends = _numbered(source)
    return ids, coo_array((np.ones(ends.shape[1]), tuple(ends)), (len(ids),) * 2)


def _by_id(ids, **columns):
    import polars as pl

    return pl.DataFrame({"id": ids} | columns)


def components_by_scipy(source):
    from scipy.sparse import csgraph

    ids, matrix = _scipy(source)
    return _by_id(ids, component=csgraph.connected_components(matrix, directed=False)[1])


def components_by_networkit(source):
    import networkit as nk

    ids, graph = _networkit(source)
    found = nk.components.ConnectedComponents(graph).run()
    return _by_id(ids, component=found.getPartition().getVector())


def pagerank_by_scipy(source):
    import numpy as np

    ids, matrix = _scipy(source)
    matrix, scores = matrix.tocsr(), np.full(len(ids), 1 / len(ids))
    degrees = matrix.sum(axis=0) + matrix.sum(axis=1)
    for _ in range(20):
        shares = scores / degrees
        scores = 0.15 / len(ids) + 0.85 * (matrix @ shares + shares @ matrix)
    return _by_id(ids, score=scores)


def pagerank_by_networkit(source):
    import networkit as nk

    ids, graph = _networkit(source)
    ranks = nk.centrality.PageRank(graph, 0.85, 0)
    ranks.maxIterations = 20
    return _by_id(ids, score=ranks.run().scores())


def _query_by_ladybug(source, text):
    import ladybug
    import polars as pl

    edges = _frame(source)
    connection = ladybug.Connection(ladybug.Database(), num_threads=2)
    connection.execute("CREATE NODE TABLE V(id INT64 PRIMARY KEY); CREATE REL TABLE E(FROM V TO V)")
    vertices = pl.concat(edges.get_columns()).unique().to_frame()
    with tempfile.TemporaryDirectory() as folder:
        for label, table in (("V", vertices), ("E", edges)):
            table.write_parquet(f"{folder}/{label}.parquet", compression="uncompressed")
            connection.execute(f"COPY {label} FROM '{folder}/{label}.parquet'")
    return connection.execute(text).get_as_pl()


def cycles_by_ladybug(source):
    return _query_by_ladybug(source, "MATCH (a)-->(b)-->(c)-->(a) RETURN count(*) AS count")


def cycles_by_duckdb(source):
    query = """
        WITH e AS MATERIALIZED (FROM input) SELECT count(*) AS count FROM e a
        JOIN e b ON b.source = a.target JOIN e c ON c.source = b.target AND c.target = a.source"""
    return _duckdb(source).sql(query).pl()


def rings_by_duckdb(source, window):
    """One query over the whole recording, which is far quicker than asking after each edge."""
    query = f"""
        WITH e AS MATERIALIZED (FROM input) SELECT c.time FROM e a
        JOIN e b ON b.source = a.target AND b.time > a.time AND b.time < a.time + {window}
        JOIN e c ON c.source = b.target AND c.target = a.source
        WHERE c.time > b.time AND c.time <= a.time + {window}"""
    return _duckdb(source).sql(query).pl()


def _converted(graph):
    """A NetworkX graph's edges as positions. The peers' own converters are far slower."""
    from itertools import chain

    import numpy as np

    position = {node: at for at, node in enumerate(graph)}
    rows = [row for _, row in graph.adjacency()]
    targets = np.fromiter(map(position.__getitem__, chain.from_iterable(rows)), np.uint64)
    sources = np.arange(len(rows), dtype=np.uint64).repeat(list(map(len, rows)))
    is_first = sources <= targets
    return sources[is_first], targets[is_first]


def _igraph_from(graph):
    import igraph

    sources, targets = _converted(graph)
    return igraph.Graph(len(graph), zip(sources.tolist(), targets.tolist(), strict=True))


def _networkit_from(graph):
    import networkit as nk

    return nk.GraphFromCoo(_converted(graph), len(graph))


def ranks_by_igraph(graph):
    return dict(zip(graph, _igraph_from(graph).pagerank(), strict=True))


def ranks_by_networkit(graph):
    import networkit as nk

    ranks = nk.centrality.PageRank(_networkit_from(graph), 0.85, 1e-8)
    return dict(zip(graph, ranks.run().scores(), strict=True))


def ranks_by_networkx(graph, backend="networkx"):
    """NetworkX multiplies its tolerance by the nodes, so the default stops a large graph early."""
    import networkx as nx

    return nx.pagerank(graph, tol=1e-6 / len(graph), backend=backend)


def clustering_by_igraph(graph):
    found = _igraph_from(graph).transitivity_local_undirected(mode="zero")
    return dict(zip(graph, found, strict=True))


def clustering_by_networkit(graph):
    import networkit as nk

    found = nk.centrality.LocalClusteringCoefficient(_networkit_from(graph), turbo=True)
    return dict(zip(graph, found.run().scores(), strict=True))


def clustering_by_networkx(graph, backend="networkx"):
    import networkx as nx

    return nx.clustering(graph, backend=backend)


def _print(frame):
    """As CSV, with lists as JSON."""
    import polars as pl

    lists = pl.selectors.by_dtype(pl.List(pl.String))
    frame = frame.with_columns(('["' + lists.list.join('","') + '"]').name.keep())
    frame.write_csv(sys.stdout.buffer)


if __name__ == "__main__":
    peer, options, *files = sys.argv[1:]
    if (result := globals()[peer](*files, **json.loads(options))) is not None:
        _print(result)
