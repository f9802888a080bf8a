"""An index that is built once and asked often, for spell checking and query relaxation."""

import os
import re
import threading
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from longtail.engine.base import Engine, Run
from longtail.engine.limits import ResultLimit
from longtail.engine.threads import Threads, resolve_engine
from longtail.errors import OptionError, TooLargeError, whole_number
from longtail.kernels import arrow
from longtail.kernels.arrays import NO_IDS, Array, Longs
from longtail.signatures import documented
from longtail.similarity.indexing.resident import ResidentIndex
from longtail.similarity.job.rows import RowJoin
from longtail.similarity.metrics.quantity import QuantityMetric
from longtail.similarity.metrics.registry import DEFAULT_METRIC
from longtail.similarity.options import (
    Folding,
    GramLength,
    MaxDistance,
    MetricName,
    MinSimilarity,
    OnColumn,
    make_metric,
    read_fold,
)
from longtail.similarity.records.cells import fold_for, read_cells, valid_rows
from longtail.similarity.records.families import make_column
from longtail.similarity.records.families.partitioned import PartitionedColumn
from longtail.similarity.records.inputs import open_column
from longtail.similarity.searching.base import Request, ScoredPairs, nearest_of
from longtail.similarity.strings.partitions import LONGEST
from longtail.tables.options import ReadKeywords, ReadOptions

_SURROGATE = re.compile(r"[\ud800-\udfff]")
_ADVICE = "Tighten the threshold, pass n, or look up fewer at a time"
#: A row of a result, as it is sorted, but for its text.
_PAIR_BYTES = 80
#: A long column is looked up in tasks of so many rows, after a sample of one row in so many.
_ROWS_AT_ONCE, _SAMPLE_STEP = 1 << 14, 100


@documented
class FuzzyIndex:
    """Strings, indexed to find those that are similar to any other.

    Several threads may use one index. With no threshold, it finds the nearest however far they are.

    Args:
        source: Strings: a list or series, a file of lines, or a table with a column `on`.
        engine: Where to build the index: `lt.Threads(...)`.

    Example:
        >>> index = lt.FuzzyIndex(["apple", "apply", "maple"], max_distance=1, metric="osa")
        >>> index.lookup("aplpe").to_pylist()
        [{'row': 0, 'text': 'apple', 'distance': 1}]
    """

    def __init__(
        self,
        source: Any,
        *,
        max_distance: MaxDistance = None,
        min_similarity: MinSimilarity = None,
        metric: MetricName = DEFAULT_METRIC,
        q: GramLength = None,
        on: OnColumn = None,
        fold: Folding = "none",
        engine: Engine | None = None,
        **options: Unpack[ReadKeywords],
    ) -> None:
        self._metric = make_metric(
            metric,
            max_distance=max_distance,
            min_similarity=min_similarity,
            q=q,
            needs_threshold=False,
        )
        self._ignored, reading = read_fold(fold), ReadOptions(**options)
        self._needs_n = max_distance is None and min_similarity is None
        # How values are spelled holds for look-ups too, but not what says how to read one file.
        self._reading = ReadOptions(time_format=reading.time_format, decimal=reading.decimal)
        opened, name = open_column(source, reading, on)
        engine = resolve_engine(engine)
        with engine.start() as run:
            self._engine = Threads() if run.is_remote else engine
            cells, self._texts = read_cells(run, opened, name, self._metric, self._ignored)
            self._column = column = make_column(None, self._metric, [cells])
            self._by_lengths = None
            if isinstance(column, PartitionedColumn) and self._metric.has_threshold:
                self._alphabet = column.alphabet
                self._by_lengths = ResidentIndex(
                    run, column.metric, column.queries, column.filled[0], self._alphabet.size
                )
            else:
                self._by_rows = column.index(np.flatnonzero(column.filled[0]), NO_IDS)
                self._searcher, self._lock = self._by_rows.searcher(), threading.Lock()

    def __len__(self) -> int:
        return len(self._texts)

    def lookup(self, text: Any, n: int | None = None) -> pa.Table:
        """Find the matches of one string, or of each in a column.

        Args:
            text: The string, number or time to look up. Or many: a list, a series or an array.
            n: Give only so many for each, the nearest. By default, all.

        Returns:
            The columns `row`, `text`, and `distance` or `similarity`: nearest first, then by row.
            For many, `query` comes first: the position, from 0, of what was looked up.

        Example:
            >>> index = lt.FuzzyIndex(["apple", "apply", "maple"], max_distance=2)
            >>> index.lookup("appla", n=2)["text"].to_pylist()
            ['apple', 'apply']
            >>> index.lookup(["cherry", "mapel"], n=1).to_pylist()
            [{'query': 1, 'row': 2, 'text': 'maple', 'distance': 2}]
        """
        n = None if n is None else whole_number("n", n, least=0)
        if n is None and self._needs_n:
            raise OptionError(
                "This index has no max_distance or min_similarity, so say how many of the nearest "
                "to give, such as n=1."
            )
        if not isinstance(text, str) and _is_column(text):
            return self._look_up_column(text, n)
        if not self._by_lengths and isinstance(self._metric, QuantityMetric):
            return self._look_up_column([text], n).drop_columns("query")
        if not isinstance(text, str) or (not text.isascii() and _SURROGATE.search(text)):
            raise OptionError(f"Only text can be looked up, not {text!r}.")
        rows, scores = self._search_one(text, n)
        order = np.lexsort((rows, -scores if self._metric.max_distance is None else scores))[:n]
        return self._as_table(rows[order], scores[order])

    def _search_one(self, text: str, n: int | None) -> tuple[Longs, Array]:
        if self._ignored:
            text = fold_for(self._metric, arrow.text([text]), self._ignored)[0].as_py()
        if self._by_lengths:
            symbols = self._alphabet.encode_query(text)
            if len(symbols) > LONGEST:
                raise TooLargeError(f"A look-up takes at most {LONGEST:,} characters or tokens.")
            return self._by_lengths.search_one(symbols)
        queries = self._column.read(arrow.text([text]))
        request = Request.of(np.zeros(1, np.int64), NO_IDS, keep=None if n is None else max(n, 1))
        with self._lock:  # The searcher's buffers serve one look-up at a time.
            found = self._searcher.search(queries, request, len(self), lambda: None).pairs
        return found.right, found.scores

    def _look_up_column(self, column: Any, n: int | None) -> pa.Table:
        opened, name = open_column(column, self._reading, None)
        with self._engine.start() as run:
            cells, _ = read_cells(run, opened, name, self._metric, self._ignored)
            limit = ResultLimit("matches", _ADVICE, run.memory)
            pair_bytes = _PAIR_BYTES + self._texts.nbytes / (len(self) + 1)
            parts, pairs = [ScoredPairs.none(self._metric)], 0
            if n != 0:
                estimate, batches = self._plan(run, cells, n)
                limit.foresee(estimate, estimate * pair_bytes)
                for batch in batches:
                    parts.append(self._nearest_first(batch, n))
                    pairs += len(parts[-1].left)
                    limit.foresee(pairs, pairs * pair_bytes)
        found = ScoredPairs.concatenate(parts)
        return self._as_table(found.right, found.scores).add_column(
            0, "query", arrow.column(found.left)
        )

    def _plan(
        self, run: Run, cells: pa.Array, n: int | None
    ) -> tuple[float, Iterator[ScoredPairs]]:
        """Estimate the pairs of some cells, and give them in batches of whole queries, in order."""
        if not self._by_lengths:
            request = Request.of(np.flatnonzero(valid_rows(cells)), NO_IDS, keep=n)
            join = RowJoin(run, self._by_rows, len(self), self._column.read(cells), request)
            return join.estimate, join.pairs()
        search, rows = partial(self._search_lengths, run, cells, n), np.arange(len(cells))
        sample = rows[_SAMPLE_STEP // 2 :: max(_SAMPLE_STEP, len(rows) // _SAMPLE_STEP)]
        estimate = len(search(sample).left) * len(rows) / len(sample) if len(sample) else 0
        tasks = np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1)
        return estimate, run.stream("Looking up", search, tasks)

    def _search_lengths(self, run: Run, cells: pa.Array, n: int | None, rows: Longs) -> ScoredPairs:
        assert self._by_lengths
        some = cells.take(arrow.column(rows))
        queries = self._column.read(some), valid_rows(some)
        parts, held = [ScoredPairs.none(self._metric)], 0
        for left, right, scores in self._by_lengths.search(*queries):
            run.store.check()
            parts.append(ScoredPairs(rows[left], right, scores))
            # Do not let pairs pile up that will be dropped.
            if n and (held := held + len(left)) > 4 * max(n * len(rows), _ROWS_AT_ONCE):
                parts, held = [self._nearest_first(ScoredPairs.concatenate(parts), n)], 0
        found = ScoredPairs.concatenate(parts)
        return self._nearest_first(found, n) if n else found

    def _nearest_first(self, found: ScoredPairs, n: int | None) -> ScoredPairs:
        gaps = -found.scores if self._metric.max_distance is None else found.scores
        return found.select(nearest_of(found, gaps, n or len(self)))

    def _as_table(self, rows: Longs, scores: Array) -> pa.Table:
        best = arrow.column(rows)
        columns = [best, self._texts.take(best), arrow.column(scores)]
        return pa.Table.from_arrays(columns, ["row", "text", self._metric.column])


def _is_column(value: object) -> bool:
    is_many = isinstance(value, Iterable | os.PathLike) or hasattr(value, "__arrow_c_stream__")
    return is_many and not isinstance(value, bytes)
