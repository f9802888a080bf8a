"""Sharing a sharded graph's vertices among partitions, and refusing what they could not hold."""

import math

import numpy as np

from longtail.engine.base import Run
from longtail.engine.limits import fits
from longtail.engine.memory import format_size
from longtail.errors import TooLargeError
from longtail.graph.flash.reach import Reach
from longtail.graph.flash.runtime.program import Program
from longtail.graph.flash.types import EDGE, VERTEX, fields_of
from longtail.graph.store.sharding.graph import ShardedGraph
from longtail.kernels.arrays import Longs

#: The bytes of an arc while its index is built, and of a row besides its attributes: its offsets,
#: its number, and its room in the sets and the mailboxes.
_ARC_BYTES, _ROW_BYTES = 20, 64


def vertex_cuts(graph: ShardedGraph, partitions: int) -> Longs:
    """Ranges of vertices with about equal work, which is one for a vertex and one for an arc."""
    marks = np.r_[0, graph.sample, len(graph.ids)]
    work = marks + np.linspace(0, 2 * graph.edge_count, len(marks))
    cuts = np.interp(np.linspace(0, work[-1], partitions + 1), work, marks)
    return np.append(cuts[:-1].astype(np.int64), len(graph.ids))


def check_room(run: Run, graph: ShardedGraph, program: Program, *, is_split: bool) -> None:
    """Refuse a program whose partitions would not fit the nodes' budgets. It is an estimate."""

    def needed(nodes: int) -> float:
        share = 1 / nodes if is_split or (nodes > 1 and program.reach != Reach.GRAPH) else 1
        vertices, arcs = len(graph.ids), 2 * graph.edge_count * share
        # At worst each arc leads to a ghost of its own.
        rows = min(vertices, vertices * share + arcs)
        rows = vertices if program.reach == Reach.VERTICES else rows
        words = {
            domain: sum(len(fields_of(c.type)) for c in program.columns if c.domain == domain)
            for domain in (VERTEX, EDGE)
        }
        return arcs * (_ARC_BYTES + 8 * words[EDGE]) + rows * (_ROW_BYTES + 8 * words[VERTEX])

    if fits(size := needed(run.partitions), run.memory):
        return
    more = (run.partitions << doubled for doubled in range(1, 12))
    nodes = next((each for each in more if fits(needed(each), run.memory)), None)
    enough = format_size(math.ceil(size / 1e8) * 1e8).replace(" ", "")
    raise TooLargeError(
        f"This graph needs about {format_size(size)} on each of {run.partitions} node(s), over "
        f"the memory budget of {format_size(run.memory)}. Pass --memory {enough}"
        + (f", or use {nodes} nodes." if nodes else ". More nodes would not help this program.")
    )
