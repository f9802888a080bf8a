"""The indexes of all lengths of a column, kept to be searched again and again."""

import threading
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from longtail.engine.base import Run
from longtail.kernels.arrays import NO_IDS, Array, Flags, Longs, Ragged
from longtail.similarity.indexing.inverted import InvertedIndex, build_index
from longtail.similarity.indexing.planner import JoinSettings, JoinTask, LoadedTask, plan_task
from longtail.similarity.indexing.searcher import Searcher
from longtail.similarity.metrics.base import NEVER, PartitionedMetric
from longtail.similarity.strings.partitions import LONGEST, PARTITION, Strings
from longtail.similarity.strings.sorting import sort_by_length


class ResidentIndex:
    """Several threads may search it. A search gives rows of queries, rows of it, and scores."""

    def __init__(
        self, run: Run, metric: PartitionedMetric, texts: Ragged, wanted: Flags, alphabet_size: int
    ) -> None:
        self._column = column = sort_by_length(run, texts, wanted)
        self._metric, self._lengths, self._alphabet_size = metric, texts.lengths, alphabet_size
        build = partial(_build, JoinSettings(metric, alphabet_size, False, None), column.strings)
        self._indexes = run.map("Indexing", build, list(column.partitions))
        self.searchers = [self._searcher(index, room=0) for index in self._indexes]
        self._routes: dict[int, list[tuple[Searcher, Array]]] = {}
        self._lock = threading.Lock()

    def search_one(self, symbols: Array) -> tuple[Longs, Array]:
        """Find the matches of one string, with as little ado as possible."""
        query = Strings(symbols, np.zeros(1, np.uint32), NO_IDS)
        rows, values = [NO_IDS], [NO_IDS]
        with self._lock:  # The searchers' buffers serve one look-up at a time.
            for searcher, partitions in self._route(len(symbols)):
                for found in searcher.search(query, partitions, is_self=False):
                    rows.append(found.right.copy())
                    values.append(found.values.copy())
        right = np.concatenate(rows, dtype=np.int64)
        return right, self._scores(np.concatenate(values, dtype=np.int64), len(symbols), right)

    def search(self, texts: Ragged, wanted: Flags) -> Iterator[tuple[Longs, Longs, Array]]:
        """Find the matches of many strings, in batches and in no order."""
        queries, lengths = sort_by_length(None, texts, wanted), texts.lengths
        for index in self._indexes:
            probes = queries.partitions.copy()
            probes["limit"] = self._metric.limits(probes["length"], np.array(index.scheme.length))
            if len(probes := probes[probes["limit"] != NEVER]):
                for found in self._searcher(index).search(queries.strings, probes, is_self=False):
                    left, right, values = (each.astype(np.int64) for each in found)
                    yield left, right, self._scores(values, lengths[left], right)

    def _scores(self, values: Longs, lengths: Any, rows: Longs) -> Array:
        if self._metric.max_distance is not None:
            return values
        return self._metric.similarities(values, lengths, self._lengths[rows])

    def _searcher(self, index: InvertedIndex, **options: int) -> Searcher:
        longest = int(self._metric.partner_lengths(index.scheme.length, LONGEST).max())
        strings, size = self._column.strings, self._alphabet_size
        return Searcher(
            self._metric, index, strings, alphabet_size=size, longest=longest, **options
        )

    def _route(self, length: int) -> list[tuple[Searcher, Array]]:
        """The searchers that could match a query of this length, each with its partition."""
        if length not in self._routes:
            limits = self._metric.limits(self._column.partitions["length"], np.array(length))
            self._routes[length] = [
                (searcher, np.array([(length, 0, 1, 1, 0, limit)], PARTITION))
                for searcher, limit in zip(self.searchers, limits.tolist(), strict=True)
                if limit != NEVER
            ]
        return self._routes[length]


def _build(settings: JoinSettings, strings: Strings, partition: Any) -> InvertedIndex:
    """Index one length, with the plan that suits queries like its own strings."""
    metric = settings.metric
    lengths = metric.partner_lengths(int(partition["length"]), LONGEST)
    limits = metric.limits(lengths, partition["length"])
    probes = np.array([partition])
    probes["limit"] = metric.limits(probes["length"], partition["length"]).clip(0)
    plan = plan_task(
        settings,
        LoadedTask(JoinTask(partition, probes), strings, strings),
        limit=metric.loosest(np.append(limits[limits != NEVER], probes["limit"])),
    )
    return build_index(strings, partition, plan.scheme)
