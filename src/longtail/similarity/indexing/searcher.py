"""The Python side of probing an index: it owns the buffers, and calls the kernel until done."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from longtail.kernels.arrays import Array, Longs
from longtail.kernels.calling import Flattened
from longtail.similarity.indexing import keys
from longtail.similarity.indexing.filters import CLASSES
from longtail.similarity.indexing.inverted import InvertedIndex
from longtail.similarity.indexing.probe import BATCH, STAMP, ProbeBuffers, probe_partitions
from longtail.similarity.metrics.base import PartitionedMetric
from longtail.similarity.strings.partitions import Pairs, Strings

_PAIRS_AT_ONCE = 1 << 17
#: Stamps have 31 bits, which a busy index uses up. One call of the kernel takes under half.
_LAST_STAMP = 1 << 30


class Searcher:
    """Searches an index of `strings`, for one thread at a time.

    `longest` is the length of the longest probe. `room` is the number of pairs to gather before
    yielding them.
    """

    def __init__(
        self,
        metric: PartitionedMetric,
        index: InvertedIndex,
        strings: Strings,
        *,
        alphabet_size: int,
        longest: int,
        room: int = _PAIRS_AT_ONCE,
    ) -> None:
        self._index, self._strings = index, strings
        self._verifier = metric.make_verifier(
            alphabet_size=alphabet_size, limit=index.scheme.limit, is_query_reused=True
        )
        self._template = keys.new_template(BATCH, index.scheme.joined)
        self._out = Pairs(*np.empty((3, room + index.size), np.uint32))
        self._buffers = ProbeBuffers(
            prefixes=np.empty(longest + 1, np.int64),
            keys=np.empty(BATCH, np.int64),
            live=np.empty(BATCH + 1, np.int64),
            passed=np.empty(BATCH + len(index.postings) + 1, np.int64),
            candidates=np.empty(BATCH + index.size + 1, np.int64),
            hits=np.zeros(index.size, np.int64),
            histogram=np.empty(CLASSES, np.uint8),
            counters=np.zeros(STAMP + 1, np.int64),
        )
        self._flatten()

    def _flatten(self) -> None:
        """Prepare the kernel's unchanging arguments, which would take most of a look-up's time."""
        self._leading: Any = tuple(map(Flattened, (self._verifier, self._index, self._strings)))
        self._trailing: Any = tuple(map(Flattened, (self._template, self._buffers, self._out)))

    @property
    def counters(self) -> Longs:
        """What the searches so far have done, in the cells that `probe` names."""
        return self._buffers.counters

    def search(self, probes: Strings, partitions: Array, *, is_self: bool) -> Iterator[Pairs]:
        """Yield the matches of some partitions of `probes`, in buffers that are used again.

        If `is_self`, a string is compared only with those of its length that precede it.
        """
        partition, probe, out = 0, 0, self._out
        while partition < len(partitions):
            if self._buffers.counters[STAMP] > _LAST_STAMP:
                self._buffers.counters[STAMP] = self._buffers.hits[:] = 0
            changing = probes, partitions, partition, probe, is_self
            partition, probe, found, fits = probe_partitions(
                *(self._leading + changing + self._trailing)
            )
            yield Pairs(out.left[:found], out.right[:found], out.values[:found])
            if not fits:
                size = 4 * len(self._template.terms)
                self._template = keys.new_template(size, self._index.scheme.joined)
                self._buffers = self._buffers._replace(
                    keys=np.empty(size, np.int64), live=np.empty(size + 1, np.int64)
                )
                self._flatten()
