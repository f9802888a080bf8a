"""Each feature: its inputs, how Longtail is called, its peers, and what answers must agree on."""

from collections.abc import Callable
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

import longtail as lt
from benchmarks.doors import fresh, inputs, peers

IN_PROCESS, COMMANDS = ["lists", "pandas", "Polars", "Arrow"], ["text", "Parquet", "pipe"]
CYPHER = "MATCH (a)-->(b)-->(c)-->(a) RETURN count(*) AS count"
GREMLIN = "g.V().as('a').out().out().out().where(eq('a')).count()"
RINGS = """MATCH (a)-[e]->(b)-[f]->(c)-[g]->(a) WHERE e.time < f.time AND f.time < g.time
    RETURN g.time AS time"""


class Input(NamedTuple):
    #: What makes each of its tables.
    tables: tuple[Callable, ...]
    rows: int
    #: Options that take the place of the feature's.
    options: tuple[tuple[str, int], ...] = ()


class Feature(NamedTuple):
    #: The large input that was tuned on, and one that was not.
    tuned: Input
    fresh: Input
    #: Takes the sources and the `options`.
    call: Callable
    #: The command line, which the files and the `options` follow.
    command: list[str]
    peers: list[str]
    answer: Callable
    #: Options that both sides take, given the rows and a file to write.
    options: Callable = lambda rows, path: {}
    small_rows: int = 20_000
    doors: list[str] = IN_PROCESS + COMMANDS
    #: The extension of the file behind the doors `text` and `pipe`.
    text: str = "csv"
    #: What the door `lists` gives, if not lists.
    objects: str = "lists"


def _named(source, **columns):
    """Lists have no columns to name."""
    return {} if isinstance(source, list) else columns


def _top(source):
    return lt.top(source, **_named(source, column="name"))


def _mine(miner, **fixed):
    return lambda source, **options: getattr(lt, miner)(
        source, **_named(source, basket="order", item="sku"), **fixed, **options
    )


def _match(tool, **fixed):
    return lambda *sources: getattr(lt, tool)(
        *sources, **_named(sources[0], on="name"), max_distance=1, **fixed
    )


def _build(source, path):
    lt.build(pa.table(source) if isinstance(source, dict) else source, path).close()


def _graph(source, **options):
    if isinstance(source, dict):
        return lt.Graph.from_edges(*source.values(), **options)
    return lt.Graph.from_tables(source, **options)


def _watch(source, window):
    source = pa.table(source) if isinstance(source, dict) else source
    return lt.watch(RINGS, source, time="time", window=window).read_all()


def _tfidf(source):
    options = {"metric": "tfidf", "min_similarity": 0.8, "fold": "case,accents,spacing"}
    return lt.similar(source, **_named(source, on="name"), **options)


def _as_backend(function):
    """Each call converts the graph, as a peer's does."""

    def call(graph):
        graph.__networkx_cache__.clear()
        return function(graph, backend="longtail")

    return call


def _sums(*names):
    return lambda table: (len(table), *(pc.sum(table[name]).as_py() for name in names))


def _groups(name):
    """The sizes of the groups that a column makes."""
    return lambda table: sorted(pc.value_counts(table[name]).field("counts").to_pylist())


def _best_ranked(table):
    best = table.sort_by([("score", "descending")])[:10]
    return (
        len(table),
        best["id"].to_pylist(),
        [f"{score:.3e}" for score in best["score"].to_pylist()],
    )


def _only_value(table):
    return table.column(0).to_pylist()


def _clear_pairs(table):
    """The pairs, but for those on the threshold, which rounding decides."""
    return _sums("left", "right")(table.filter(pc.field("similarity") > 0.8 + 1e-9))


def _best_nodes(table):
    """Peers stop at different errors, so they agree on the best nodes and to two digits."""
    best = table.sort_by([("value", "descending")])[:3]
    return len(table), best["node"].to_pylist(), f"{pc.sum(best['value']).as_py():.1e}"


def _mean_value(table):
    return len(table), f"{pc.mean(table['value']).as_py():.6e}"


def _least_count(rows, _):
    return {"min_count": max(2, rows // 1_000_000)}


def _on(rows, *tables):
    return Input(tables, rows)


_ORDERS, _NAMES = ["--basket", "order", "--item", "sku"], ["--on", "name", "--max-distance", "1"]
_BASKETS = (
    _on(10_000_000, inputs.orders),
    Input((fresh.playlists,), 8_000_000, (("min_count", 60),)),
)
_EDGES = _on(10_000_000, inputs.follows), _on(12_000_000, fresh.links)
_QUERIED = _on(5_000_000, inputs.follows), _on(4_000_000, fresh.links)
_CYCLES = ["cycles_by_ladybug", "cycles_by_duckdb"]
_BUILD = Feature(
    _on(5_000_000, inputs.searches), _on(4_000_000, fresh.browsing), _build, ["build"],
    ["build_by_duckdb"], None, lambda rows, path: {"path": path},
)  # fmt: skip
_RAW_BUILD = _BUILD._replace(doors=["text", "pipe"])


def _through_networkx(job, answer):
    return Feature(
        _on(1_000_000, inputs.follows), _on(700_000, fresh.named_links),
        _as_backend(getattr(peers, f"{job}_by_networkx")), [],
        [f"{job}_by_{peer}" for peer in ("igraph", "networkit", "networkx")], answer,
        small_rows=5_000, doors=["lists"], objects="NetworkX",
    )  # fmt: skip


FEATURES = {
    "top": Feature(
        _on(20_000_000, inputs.visits), _on(15_000_000, fresh.clicks), _top,
        ["top", "--column", "name"], ["top_by_polars", "top_by_duckdb"], _sums("count"),
    ),
    "itemsets": Feature(
        *_BASKETS, _mine("itemsets"), ["itemsets", *_ORDERS],
        ["itemsets_by_rusket", "itemsets_by_pyfim"], _sums("count"), _least_count,
    ),
    "rules": Feature(
        *_BASKETS, _mine("rules", min_confidence=0.5),
        ["rules", *_ORDERS, "--min-confidence", "0.5"],
        ["rules_by_pyfim"], _sums("count"), _least_count,
    ),
    "similar": Feature(
        _on(3_000_000, inputs.companies), _on(3_000_000, fresh.codes), _match("similar"),
        ["similar", *_NAMES], ["similar_by_symscan"], _sums("left", "right"), small_rows=5_000,
    ),
    "join": Feature(
        _on(2_000_000, inputs.companies, inputs.suppliers),
        _on(1_500_000, fresh.emails, fresh.subscribers), _match("fuzzy_join"),
        ["join", *_NAMES], ["join_by_symscan"], _sums("distance"), small_rows=5_000,
    ),
    "dedupe": Feature(
        _on(3_000_000, inputs.companies), _on(2_000_000, fresh.streets),
        _match("dedupe", chain=True), ["dedupe", *_NAMES, "--chain"], ["dedupe_by_symscan"],
        _groups("cluster"), small_rows=5_000,
    ),
    "tfidf": Feature(
        _on(100_000, inputs.companies), _on(40_000, fresh.streets), _tfidf,
        ["similar", "--on", "name", "--metric", "tfidf", "--min-similarity", "0.8",
         "--fold", "case,accents,spacing"],
        ["tfidf_by_string_grouper"], _clear_pairs, small_rows=5_000,
    ),
    "build": _BUILD,
    "build, access log": _RAW_BUILD._replace(
        command=["build", "--url-parameter", "q"], peers=["access_log_by_duckdb"], text="log"
    ),
    "build, nested JSON": _RAW_BUILD._replace(peers=["events_by_duckdb"], text="jsonl"),
    "components": Feature(
        *_EDGES, lambda source: lt.algorithms.components(_graph(source)), ["graph", "components"],
        ["components_by_scipy", "components_by_networkit"], _groups("component"),
    ),
    "pagerank": Feature(
        *_EDGES, lambda source: lt.algorithms.pagerank(_graph(source), iterations=20),
        ["graph", "pagerank", "--iterations", "20"],
        ["pagerank_by_scipy", "pagerank_by_networkit"], _best_ranked,
    ),
    "Cypher": Feature(
        *_QUERIED, lambda source: _graph(source, directed=True).cypher(CYPHER),
        ["graph", "cypher", "--directed", CYPHER], _CYCLES, _only_value,
    ),
    "Gremlin": Feature(
        *_QUERIED, lambda source: _graph(source, directed=True).gremlin(GREMLIN),
        ["graph", "gremlin", "--directed", GREMLIN], _CYCLES, _only_value,
    ),
    "watch": Feature(
        _on(4_000_000, inputs.transfers), _on(3_000_000, fresh.payments), _watch,
        ["graph", "watch", RINGS, "--time", "time"], ["rings_by_duckdb"], _sums("time"),
        lambda rows, _: {"window": rows // 10},
    ),
    "NetworkX, PageRank": _through_networkx("ranks", _best_nodes),
    "NetworkX, clustering": _through_networkx("clustering", _mean_value),
}  # fmt: skip
