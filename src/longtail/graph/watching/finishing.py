"""From what the kernels have found to the query's rows, on a graph of just those edges."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.engine.memory import format_size
from longtail.errors import ProgramError, TooLargeError
from longtail.graph.store.snapshot import GraphSnapshot, Numbers
from longtail.graph.watching.query import Candidates, StandingQuery
from longtail.graph.watching.window import EdgeWindow, as_graph, times_of
from longtail.kernels.arrays import Flags, Longs


class Found(NamedTuple):
    """All the candidates that end with some consecutive edges, and a window that holds theirs."""

    window: EdgeWindow
    candidates: Sequence[Candidates]


def tables_of(
    query: StandingQuery, listed: GraphSnapshot | None, found: Found, *, span: float, budget: int
) -> Iterator[pa.Table]:
    """Yield the rows, in parts that fit the memory.

    If the query fails on a match, the rows of all earlier edges come first, whatever the batches.

    Args:
        listed: The table of vertices, if there is one.
        span: The most time between a match's edges.
    """
    waiting = [_by_variant(found.candidates, query)] if found.candidates else []
    while waiting:
        some = waiting.pop()
        try:
            table = _rows(query, listed, found.window, some, span)
        except (TooLargeError, ProgramError) as error:
            lasts = [each.edges.max(axis=0) for each in some]
            least, most = min(map(np.min, lasts)), max(map(np.max, lasts))
            if least == most:
                if isinstance(error, ProgramError):
                    raise
                raise matches_too_large(budget) from None
            are_late = [each > (least + most) // 2 for each in lasts]
            waiting += _chosen(some, are_late), _chosen(some, [~each for each in are_late])
            continue
        if table:
            yield table


def matches_too_large(budget: int) -> TooLargeError:
    return TooLargeError(
        f"The matches of one edge outgrew the memory budget of {format_size(budget)}. "
        "Narrow the pattern, or raise --memory."
    )


def _by_variant(candidates: Sequence[Candidates], query: StandingQuery) -> list[Candidates]:
    """The candidates of each variant that has any, in the variants' own order."""
    parts = defaultdict(list)
    for each in candidates:
        parts[id(each.variant)].append(each[1:])
    return [
        Candidates(variant, *map(np.hstack, zip(*parts[id(variant)], strict=True)))
        for variant in query.variants
        if id(variant) in parts
    ]


def _chosen(candidates: Sequence[Candidates], choices: Sequence[Flags]) -> list[Candidates]:
    return [
        Candidates(variant, edges[:, is_chosen], vertices[:, is_chosen])
        for (variant, edges, vertices), is_chosen in zip(candidates, choices, strict=True)
        if is_chosen.any()
    ]


def _rows(
    query: StandingQuery,
    listed: GraphSnapshot | None,
    window: EdgeWindow,
    found: Sequence[Candidates],
    span: float,
) -> pa.Table | None:
    orders, places = _numbered(np.hstack([each.edges.ravel() for each in found]))
    edges, ends = window.take(orders)
    graph, _ = as_graph(edges, ends, listed)
    times, parts = times_of(edges), []
    for variant, by_order, vertices in found:
        own, places = places[: by_order.size].reshape(by_order.shape), places[by_order.size :]
        part = Candidates(variant, own, vertices)
        parts.append(part._replace(vertices=_vertices_in(graph, part, ends[0])))
    parts = _chosen(parts, [np.ptp(times[each.edges], axis=0) <= span for each in parts])
    return query.finish(parts, graph) if parts else None


def _numbered(orders: Longs) -> tuple[Longs, Longs]:
    """The distinct orders, ascending, and each one's place among them."""
    least = orders.min()
    # Sorting them with their positions packed in is several times faster than `np.unique`.
    packed = np.sort(((orders - least) << 31) | np.arange(len(orders)))
    ascending, places = (packed >> 31) + least, np.empty(len(orders), np.int64)
    is_first = np.append(True, ascending[1:] != ascending[:-1])
    places[packed & (2**31 - 1)] = is_first.cumsum() - 1
    return ascending[is_first], places


def _vertices_in(graph: GraphSnapshot, found: Candidates, sources: Numbers) -> Longs:
    """The candidates' vertices, by their numbers in a graph that has their edges.

    A number in the window may have gone to another vertex since. So each is found as an end of an
    edge, whose `sources` are as they were in the window.
    """
    variant, vertices = found.variant, np.empty_like(found.vertices)
    edges_at = {
        end: edges for hop, edges in zip(variant.hops, found.edges, strict=True)
        for end in (hop.left, hop.right)
    }  # fmt: skip
    for at, name in enumerate(variant.vertices):
        edges = edges_at[name]
        is_source = sources[edges] == found.vertices[at]
        vertices[at] = np.where(is_source, graph.sources[edges], graph.targets[edges])
    return vertices
