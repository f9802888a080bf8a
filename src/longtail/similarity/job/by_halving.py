"""The plan of a join at one edit: an estimate of its pairs, and its tasks."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from longtail.engine.base import Block, Run
from longtail.kernels.arrays import Array, Ids, Longs, offsets_of
from longtail.kernels.strings import MIXER
from longtail.similarity.job.storage import SharedStrings
from longtail.similarity.metrics.base import PartitionedMetric
from longtail.similarity.one_edit.bands import LONG_LEFT, Sides, make_bands, sizes_of
from longtail.similarity.one_edit.buckets import Share, deal, record_size, whole_buckets
from longtail.similarity.one_edit.search import search_buckets
from longtail.similarity.strings.partitions import Pairs, Strings

#: Nanoseconds for a member of a band, and for a pair.
_MEMBER, _PAIR = 50, 20
#: A band of so many members is one bucket. A task takes such bands until it has so many members.
_SMALL_BAND, _SMALL_TASK = 1 << 13, 1 << 15
#: Under any budget, a task may hold so many bytes of records.
_LEAST_ROOM = 1 << 20
#: And a band has at most so many parts for each worker. Each part hashes the whole band, so parts
#: of one size would take quadratic time. The records of these are little beside the strings.
_MOST_PARTS = 16
#: A sample has one member in so many, but in a large join no more than the size, or else the step.
_LEAST_STEP, _LARGE_SAMPLE, _GREATEST_STEP = 24, 1 << 15, 300
#: Smaller ones come first, by this factor, until one has so many pairs. So none has very many.
_GROWTH, _SMALLEST_SAMPLE, _ENOUGH_PAIRS = 8, 200, 1000

#: A task: whole bands by their numbers, or a share of one.
Work = list[int] | Share


class HalvingPlan(NamedTuple):
    """A join of strings that are at most one edit apart."""

    metric: PartitionedMetric
    #: The strings of one side, in a self join, or of two.
    strings: list[Block[Strings]]
    bands: Array
    pairs: float = 0

    @classmethod
    def of(
        cls, metric: PartitionedMetric, left: SharedStrings, right: SharedStrings | None
    ) -> "HalvingPlan":
        theirs = None if right is None else right.partitions
        bands = make_bands(left.partitions, theirs, has_indels=metric.has_indels)
        plan = cls(metric, [side.strings for side in (left, right) if side], bands)
        return plan._replace(pairs=plan._estimate())

    @property
    def is_self(self) -> bool:
        return len(self.strings) == 1

    @property
    def nanoseconds(self) -> float:
        return _MEMBER * int(sizes_of(self.bands).sum()) + _PAIR * self.pairs

    def tasks(self, run: Run) -> tuple[list[Work], list[float]]:
        """Gather the small bands, and cut each other one by the halves of its strings."""
        sizes, lengths = sizes_of(self.bands).tolist(), self.bands["length"][:, LONG_LEFT].tolist()
        sides, room = self._sides(), max(run.task_memory // 2, _LEAST_ROOM)
        # Every part of a band hashes all its members, so there are only as many as are needed.
        fair = max(sum(sizes) / run.workers, _SMALL_TASK)
        work: list[Work] = []
        costs: list[float] = []
        gathered, load = list[list[int]](), math.inf
        for band, (size, length) in enumerate(zip(sizes, lengths, strict=True)):
            rooms = size * record_size(sides, length) / room
            if size <= _SMALL_BAND and rooms <= 1:
                if (load := load + max(size / _SMALL_TASK, rooms)) > 1:
                    gathered.append([])
                    load = max(size / _SMALL_TASK, rooms)
                gathered[-1].append(band)
                continue
            parts = math.ceil(max(size / fair, min(rooms, _MOST_PARTS * run.workers)))
            windows = [(0, length // 2), (length // 2, length)] if length > 1 else [(0, length)]
            work += [Share(band, *each, part, parts) for each in windows for part in range(parts)]
            costs += [size / parts] * (len(work) - len(costs))
        costs += [2 * sum(sizes[band] for band in bands) for bands in gathered]
        return [*work, *gathered], costs

    def search(self, work: Work) -> Iterator[Pairs]:
        """Yield a task's pairs, in buffers that are used again."""
        sides = self._sides()
        if isinstance(work, Share):
            for dealt in deal(sides, self.bands, work):
                yield from search_buckets(sides, *dealt)
            return
        sizes = sizes_of(bands := self.bands[work])
        members, firsts = np.arange(sizes.max(), dtype=np.uint32), np.zeros_like(sizes)
        yield from search_buckets(sides, *whole_buckets(sides, bands, members, firsts, sizes))

    def _sides(self) -> Sides:
        left, right = self.strings[0].get(), self.strings[-1].get()
        return Sides(
            (_as_bytes(left), _as_bytes(right)),
            width=left.symbols.itemsize,
            group_width=left.groups.itemsize * bool(len(left.groups)),
            is_self=self.is_self,
            has_substitutions=self.metric.has_substitutions,
            has_swaps=self.metric.has_swaps,
        )

    def _estimate(self) -> float:
        """Count the pairs in a sample of the members. A pair is in it if both of its ends are."""
        total = int(sizes_of(self.bands).sum())
        counts = [min(total // _LEAST_STEP, max(_LARGE_SAMPLE, total // _GREATEST_STEP))]
        if counts[0] < 2:
            return 0
        while counts[-1] >= _GROWTH * _SMALLEST_SAMPLE:
            counts.append(counts[-1] // _GROWTH)
        for count in reversed(counts):
            sides, sample = self._sides(), _sample(self.bands, count)
            found = search_buckets(sides, *whole_buckets(sides, self.bands, *sample))
            if (pairs := sum(len(each.left) for each in found)) >= _ENOUGH_PAIRS:
                break
        return pairs * (total / len(sample[0])) ** 2


def _as_bytes(strings: Strings) -> Strings:
    return Strings(strings.symbols.view(np.uint8), strings.rows, strings.groups)


def _sample(bands: Array, count: int) -> tuple[Ids, Longs, Longs]:
    """About `count` members, which a hash chooses. Also each band's first, and how many it has."""
    bounds = offsets_of(sizes_of(bands))
    # Even steps could fall in with the order of the rows.
    drawn: Longs = np.arange(1, count + 1) * MIXER
    drawn = np.sort(((drawn ^ (drawn >> 32)) * MIXER >> 16) % bounds[-1])
    drawn = drawn[np.append(True, drawn[1:] != drawn[:-1])]
    cuts = np.searchsorted(drawn, bounds)
    firsts, sizes = cuts[:-1], cuts[1:] - cuts[:-1]
    return (drawn - np.repeat(bounds[:-1], sizes)).astype(np.uint32), firsts, sizes
