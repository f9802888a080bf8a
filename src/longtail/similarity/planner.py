"""Choosing K and the method for the strings of one length, by trying them on a sample.

More segments make more keys, which costs a known time, and fewer chance meetings, whose cost the
sample shows. K rises for as long as that pays. The same sample foretells the number of pairs.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from longtail.kernels.arrays import Array
from longtail.similarity import index
from longtail.similarity.distances import HAMMING, OVERLAP
from longtail.similarity.index import Searcher, build_index, keys_per_string
from longtail.similarity.keys import Scheme
from longtail.similarity.symbols import Strings

#: Nanoseconds to index a key, seek one, scan an entry, count a hit, and verify a symbol.
_INDEXED, _SOUGHT, _SCANNED, _PASSED, _VERIFIED = 14, 11, 1.6, 4, 3.5
#: A length whose strings can be compared with all their partners in this long needs no sample.
_TRIVIAL = 200_000
_LEAST_INDEXED, _INDEXED_SHARE, _SOUGHT_SAMPLE = 300, 50, 200
_MOST_KEYS, MOST_SEGMENTS = 500, 64


class Task(NamedTuple):
    """A run to index, and the runs to seek in it, which have their limits set."""

    held: Any
    sought: Array


class Inputs(NamedTuple):
    held: Strings
    sought: Strings
    alphabet: int
    metric: int
    is_self: bool
    #: The K that the user asked for.
    segments: int | None


class Plan(NamedTuple):
    scheme: Scheme
    nanoseconds: float
    pairs: float


def size_of(runs: Array) -> Any:
    return (runs["stop"] - runs["first"] + runs["step"] - 1) // runs["step"]


def part_of(runs: Array, first: Any, stop: Any) -> Array:
    """Narrow runs to their strings from `first` to `stop`."""
    part = np.asarray(runs).copy()
    part["start"] += (first - runs["first"]) * runs["length"]
    part["first"], part["stop"] = first, stop
    return part


def make_plan(inputs: Inputs, task: Task, loosest: int | None = None) -> Plan:
    """`loosest` is the limit that the index must allow for, if not just the task's own."""
    limits, length = task.sought["limit"], int(task.held["length"])
    if loosest is None:
        loosest = int(limits.min() if inputs.metric == OVERLAP else limits.max())
    everything = Scheme(inputs.metric, length, loosest, 0, 1)
    comparisons = int(size_of(task.held)) * int(size_of(task.sought).sum())
    if inputs.segments is None and comparisons * _VERIFIED * (length + 1) < _TRIVIAL:
        return Plan(everything, _TRIVIAL, 0)
    best = None
    for family in _families(everything, inputs.segments):
        for scheme in family:
            fixed = _fixed_cost(scheme, task)
            if fixed > (
                best.nanoseconds
                if best
                else math.inf
                if inputs.segments
                else comparisons * _VERIFIED * (length + 1)
            ):
                break
            plan = _try(inputs, task, scheme, fixed)
            if best and plan.nanoseconds > best.nanoseconds:
                break
            best = plan
    if best is None or (inputs.segments is None and best.nanoseconds > comparisons * _SCANNED):
        plan = _try(inputs, task, everything, 0)
        best = plan if best is None or plan.nanoseconds < best.nanoseconds else best
    return best


def _families(everything: Scheme, forced: int | None) -> Iterator[list[Scheme]]:
    """The schemes that join K segments into a key, and those that count K, each by rising K."""
    is_set = everything.metric == OVERLAP
    most = min(everything.limit if is_set else everything.length - everything.limit, MOST_SEGMENTS)
    choices = range(1, most + 1) if forced is None else [min(forced, most)] * (most > 0)
    if not is_set:
        joined = (everything._replace(joined=k) for k in choices)
        yield [each for each in joined if each.joined == 1 or keys_per_string(each) <= _MOST_KEYS]
    if is_set or forced or everything.limit > 2:
        yield [everything._replace(joined=1, needed=k) for k in choices if is_set or k > 1]


def _fixed_cost(scheme: Scheme, task: Task) -> float:
    """The time that goes on keys, before any two strings meet."""
    keys, growth = keys_per_string(scheme), np.abs(task.sought["length"] - scheme.length)
    shifts = 1.0
    if scheme.metric not in (OVERLAP, HAMMING):
        slack = (task.sought["limit"] - growth) / 2
        shifts = (1 + slack + growth * (slack > 0) / 4) ** min(
            scheme.joined, max(scheme.limit, 1), 1 + scheme.limit / 2
        )
    sought = float(((size_of(task.sought) + 10) * shifts).sum())
    return keys * (_INDEXED * int(size_of(task.held)) + _SOUGHT * sought)


def _try(inputs: Inputs, task: Task, scheme: Scheme, fixed: float) -> Plan:
    held, sought = np.asarray(task.held).copy(), task.sought.copy()
    held["step"] = max(1, min(size_of(held) // _LEAST_INDEXED, _INDEXED_SHARE))
    sought["step"] = step = max(1, size_of(sought).sum() // _SOUGHT_SAMPLE)
    # From the middle of each step, so that the two samples are not the same strings.
    sought = part_of(
        sought, sought["first"] + np.minimum(step, size_of(task.sought)) // 2, sought["stop"]
    )
    longest = int(sought["length"].max())
    searcher = Searcher(
        build_index(inputs.held, held, scheme), inputs.held, inputs.alphabet, longest, room=1 << 12
    )
    pairs = sum(len(found.left) for found in searcher.search(inputs.sought, sought, inputs.is_self))
    tally = searcher.tally.tolist()
    scale = (
        int(size_of(task.held))
        / int(size_of(held))
        * int(size_of(task.sought).sum())
        / tally[index.STRINGS]
    )
    meetings = _SCANNED * tally[index.SCANNED] + _PASSED * tally[index.PASSED]
    meetings += _VERIFIED * (scheme.length + 4) * tally[index.VERIFIED]
    return Plan(scheme, fixed + meetings * scale, pairs * scale)
