"""The last step: counted terms in order, by count and then by term."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.counting.terms import NO_NUMBERS, TermBatch, TermReader
from longtail.kernels import arrow, strings
from longtail.kernels import compute as pc
from longtail.kernels.arrays import Array, Bytes, Flags
from longtail.kernels.jit import kernel
from longtail.kernels.strings import Spans

_ORDER = [("count", "descending"), ("term", "ascending")]
_FEW = 256


class Cutoff(NamedTuple):
    """The last of the best K so far. Only what comes before it matters."""

    total: float
    term: pa.Scalar


def totals(terms: TermBatch, fractional: bool) -> Array:
    """The terms' counts, as floats if any weight of the whole input was `fractional`."""
    return terms.weights.astype(np.float64) if fractional else terms.weights


def as_rows(reader: TermReader, terms: TermBatch, counts: Array) -> pa.RecordBatch:
    """The columns `group0` and so on, `term` and `count`."""
    names = [*(f"group{at}" for at in range(len(reader.by))), "term", "count"]
    return pa.record_batch([*reader.decode(strings.pack(terms.spans)), arrow.column(counts)], names)


def no_rows(reader: TermReader, fractional: bool) -> pa.RecordBatch:
    """A batch with the result's types and no rows. Counts are floats if `fractional`."""
    terms = TermBatch(Spans(np.empty(0, np.uint8), NO_NUMBERS, NO_NUMBERS))
    return as_rows(reader, terms, totals(terms, fractional))


def best_rows(
    reader: TermReader, k: int, fractional: bool, cutoff: Cutoff | None, terms: TermBatch
) -> pa.RecordBatch:
    """At most `k` rows, in no order, that include all of the top `k` that these terms have."""
    counts = totals(terms, fractional)
    least = -np.inf if cutoff is None else cutoff.total
    if np.count_nonzero(counts > least) > k:
        least, cutoff = np.partition(counts, -k)[-k], None
    wanted = counts >= least
    if cutoff is not None and reader.types[0].num_buffers == 3:
        _drop_later_ties(terms.spans, counts == least, arrow.view(cutoff.term.as_buffer()), wanted)
    chosen = np.flatnonzero(wanted)
    rows = as_rows(reader, terms.select(chosen), counts[chosen])
    if len(rows) <= k:
        return rows
    return (
        _first(rows, k) if len(rows) <= _FEW else rows.take(pc.select_k_unstable(rows, k, _ORDER))
    )


class RunningTopK:
    """The best K rows of those that have been added.

    Rows are held until there are twice K, so each sort is paid for by K new ones. `cutoff` is the
    K-th row at the last sort. `nothing` makes the result if no rows are added.
    """

    def __init__(self, k: int, nothing: Callable[[], pa.RecordBatch]) -> None:
        self.cutoff: Cutoff | None = None
        self._k, self._nothing, self._rows = k, nothing, 0
        self._held: list[pa.RecordBatch] = []

    def add(self, rows: pa.RecordBatch) -> None:
        self._held.append(rows)
        self._rows += len(rows)
        if self._rows >= (self._k if self.cutoff is None else 2 * self._k):
            best = self.best()
            self._held, self._rows = [best], len(best)
            self.cutoff = Cutoff(best["count"][-1].as_py(), best["term"][-1])

    def best(self) -> pa.RecordBatch:
        """Return the top K so far, in order."""
        return _first(pa.concat_batches(self._held), self._k) if self._held else self._nothing()


def _first(rows: pa.RecordBatch, k: int) -> pa.RecordBatch:
    """The first `k` rows in the result's order."""
    terms, counts = rows.columns
    if len(rows) > _FEW or terms.type != arrow.TEXT:
        return rows.take(pc.sort_indices(rows, _ORDER)[:k])
    # Python orders bytes as Arrow does, and is done long before `compute` would be imported.
    texts, numbers = (
        terms.view(pa.large_binary()).to_pylist(),
        arrow.numbers(counts, str(counts.type)),
    )
    keys = list(zip((-numbers).tolist(), texts, strict=True))
    order = np.array(sorted(range(len(rows)), key=keys.__getitem__)[:k], np.int64)
    chosen = strings.pack(strings.as_spans(arrow.as_bytes(terms)).select(order))
    columns = [arrow.from_bytes(chosen, terms.type), arrow.column(numbers[order])]
    return pa.record_batch(columns, schema=rows.schema)


@kernel
def _drop_later_ties(terms: Spans, tied: Flags, cutoff: Bytes, wanted: Flags) -> None:
    """Of the `tied` terms, leave `wanted` only those whose bytes sort before the cutoff's."""
    for row in range(len(tied)):
        if tied[row]:
            start, at = terms.starts[row], 0
            length = min(terms.ends[row] - start, len(cutoff))
            while at < length and terms.data[start + at] == cutoff[at]:
                at += 1
            wanted[row] = terms.data[start + at] < cutoff[at] if at < length else at < len(cutoff)
