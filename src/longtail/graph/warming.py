"""Finding the kernels that the catalogue and common queries need, on any usual kind of graph.

A program's kernels depend on its graph's schema, and not on its size. So each algorithm's own
example, or a query on a tiny graph, shows which programs are run and with what parameters. Each of
those is then translated again for every kind of graph, and nothing is run.
"""

import contextlib
import doctest
import itertools
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module

import pyarrow as pa

from longtail.errors import ProgramError
from longtail.graph import algorithms
from longtail.graph.backend import programs
from longtail.graph.flash import translating
from longtail.graph.flash.graphs import WEIGHT
from longtail.graph.flash.runtime.kernels import variants_of
from longtail.graph.flash.targets import CompileTarget, Schema, Source
from longtail.graph.flash.types import FLOAT, INT, TEXT, Scalar
from longtail.graph.graph import Graph
from longtail.kernels.jit import Variant

_Request = tuple[Source, Schema, CompileTarget]

_BASIC = ("bfs", "shortest_paths", "components", "pagerank", "triangle_count", "core_number")

#: Each is tried with the label and type in brackets, and without.
_PATTERNS = (
    "(a{V})-[{E}]->(b)",
    "(a{V})<-[{E}]-(b)",
    "(a{V})-[{E}]-(b)",
    "(a{V})-[{E}]->(b{V})",
    "(a{V})-[{E}]->()-[{E}]->(b)",
    "(a{V})-[{E}]->()<-[{E}]-(b)",
    "(a{V})-[{E}]->()-[{E}]->()-[{E}]->(b)",
    "(a{V})-[{E}]->(b)-[{E}]->(a)",
    "(a{V})-[{E}]->(b)-[{E}]->()-[{E}]->(a)",
    "(a{V})-[{E}]->(c)-[{E}]->(b), (a)-[{E}]->(b)",
    "(a{V})-[{E}*1..3]->(b)",
)
_ENDINGS = ("count(*)", "count(DISTINCT b)", "a.id, b.id", "b.id, count(*)", "a.id, count(*)")
_TRAVERSALS = (
    "out({E}).count()",
    "out({E}).values('name')",
    "both({E}).dedup().count()",
    "out({E}).out({E}).count()",
    "out({E}).out({E}).dedup().count()",
    "out({E}).groupCount().by(id)",
    "as('a').out({E}).out({E}).out({E}).where(eq('a')).count()",
    "repeat(out({E}).dedup()).emit().times(3).count()",
)


def graph_variants(*, everything: bool) -> Iterator[Variant]:
    """The kernels of the basic algorithms, or of all algorithms and of common queries."""
    # Kernels see ids as words. Both types are taken only so that the translations are stored.
    yield from _algorithm_variants(_BASIC, (INT, TEXT))
    if everything:
        yield from _algorithm_variants(algorithms.__all__, (INT,))
        yield from variants_for(programs.run_examples)
        for request in _requests_of(_run_queries):
            yield from _in_each_order(*request)


def _algorithm_variants(names: Iterable[str], id_types: Iterable[Scalar]) -> Iterator[Variant]:
    """The kernels of some algorithms of the catalogue."""

    def run_examples() -> None:
        for name in names:
            scope = {"lt": import_module("longtail")}
            for example in doctest.DocTestParser().get_examples(getattr(algorithms, name).__doc__):
                # Some show their result with pandas, which need not be installed.
                exec(example.source.partition(".to_pandas()")[0], scope)

    return variants_for(run_examples, id_types)


def variants_for(
    job: Callable[[], object], id_types: Iterable[Scalar] = (INT,)
) -> Iterator[Variant]:
    """The kernels of the programs that a job runs, for each direction and each type of number."""
    for (source, schema, target), id_type in itertools.product(_requests_of(job), id_types):
        # The whole text has the program's libraries too.
        weighs = "weight" in translating.translate(source, schema, target).text
        choices = [({WEIGHT: INT}, True)]
        choices += [({WEIGHT: kind}, False) for kind in (INT, FLOAT) if weighs]
        if others := [key for key, kind in schema.properties if kind == INT and key != WEIGHT]:
            choices.append((dict.fromkeys(others, FLOAT), target.is_unweighted))
        for (kinds, is_unweighted), directed in itertools.product(choices, (False, True)):
            properties = tuple((dict(schema.properties) | kinds).items())
            yield from _in_each_order(
                source,
                schema._replace(directed=directed, id_type=id_type, properties=properties),
                target._replace(is_unweighted=is_unweighted),
            )


def _run_queries() -> None:
    vertices = pa.table({"id": [1, 2, 3], "label": ["V", "V", "W"], "name": ["a", "b", "c"]})
    edges = pa.table({"source": [1, 2, 3], "target": [2, 3, 1], "label": ["E", "E", "F"]})
    for directed, labelled in itertools.product((False, True), repeat=2):
        graph = Graph.from_tables(edges, vertices, directed=directed)
        label, kind = (":V", ":E") if labelled else ("", "")
        for pattern, where, ending in itertools.product(
            _PATTERNS, ("", "WHERE a.id = 1"), _ENDINGS
        ):
            graph.cypher(f"MATCH {pattern.format(V=label, E=kind)} {where} RETURN {ending}")
        graph.cypher(f"MATCH p = shortestPath(({{id: 1}})-[{kind}*]->({{id: 3}})) RETURN length(p)")
        for start, steps in itertools.product(("V()", "V(1)"), _TRAVERSALS):
            graph.gremlin(f"g.{start}.{steps.format(E=repr('E') * labelled)}")


def _requests_of(job: Callable[[], object]) -> list[_Request]:
    """Run a job, and return each program that it has translated."""
    requests: list[_Request] = []
    translating.on_request.append(lambda *request: requests.append(request))
    try:
        job()
    finally:
        translating.on_request.pop()
    return list(dict.fromkeys(requests))


def _in_each_order(source: Source, schema: Schema, target: CompileTarget) -> Iterator[Variant]:
    """The kernels for vertices in their own order, and for those of uneven graphs by degree."""
    for is_reordered in (False, True):
        with contextlib.suppress(ProgramError):  # Not every program suits every graph.
            ordered = target._replace(is_reordered=is_reordered)
            yield from variants_of(translating.translate(source, schema, ordered))
