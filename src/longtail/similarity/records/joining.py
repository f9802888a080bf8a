"""From matches to the rows of a join: what `keep` and `how` make of them."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from longtail.engine.base import Run
from longtail.engine.limits import ResultLimit
from longtail.kernels import ragged
from longtail.kernels.arrays import Array, Flags, Longs
from longtail.kernels.arrow import with_nulls
from longtail.kernels.jit import kernel
from longtail.similarity.metrics.base import Metric
from longtail.similarity.records.cells import MatchColumns
from longtail.similarity.records.inputs import take_rows
from longtail.similarity.records.matches import NO_SCORE, Matches, score_column
from longtail.similarity.records.matching import RecordMatcher
from longtail.similarity.searching.base import ranks_of

ONE_TO_ONE = "one-to-one"
_ROWS_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class JoinRequest:
    """The caller's options, checked. `keep` is "all", "one-to-one" or a number."""

    metrics: list[Metric]
    ignored: frozenset[str]
    how: str
    keep: str | int
    segments: int | None

    @property
    def most(self) -> int | None:
        """How many of its nearest matches a left row keeps, if there is such a number."""
        return self.keep if isinstance(self.keep, int) else None


def match_tables(
    run: Run,
    metrics: list[Metric],
    tables: list[MatchColumns],
    *,
    keep: int | None,
    segments: int | None,
) -> RecordMatcher:
    """Plan to match the rows of two tables, but for those that cannot match or be kept."""
    wanted = [each.complete for each in tables]
    if keep:
        wanted[1] &= _early_copies(run, tables[1], wanted[1], keep)
    return RecordMatcher.of(run, metrics, tables, wanted, keep=keep, segments=segments)


def nearest_first(found: Matches, keep: int | None) -> Matches:
    """Put the matches of each left row in order of their gaps, and `keep` only so many."""
    # Complex numbers sort by their real parts first. Unlike `lexsort`, this gains from that order.
    order = np.argsort(found.left + 1j * found.gaps, kind="stable")
    return found.select(order if keep is None else order[ranks_of(found.left) < keep])


def held_pairs_limit(memory: int) -> ResultLimit:
    """The limit on the pairs that `one_to_one` is given."""
    return ResultLimit("pairs to choose from", "Tighten the threshold, or add --exact", memory)


def one_to_one(left: Longs, right: Longs, gaps: Array) -> Flags:
    """Choose among pairs in order of their rows, from the nearest on, and use no row twice."""
    left_taken, right_taken = (
        np.zeros(side.max(initial=0) + 1, np.bool_) for side in (left, right)
    )
    chosen = np.zeros(len(gaps), np.bool_)
    _match_greedily(left, right, np.argsort(gaps, kind="stable"), left_taken, right_taken, chosen)
    return chosen


def apply_how(
    matches: Iterable[Matches], nothing: Matches, left_rows: int, how: str
) -> Iterator[Matches]:
    """Add or keep the left rows with no match, whose right row is -1, as `how` says."""
    done = 0
    # The last, empty batch brings out the rows that follow the last match.
    for found in itertools.chain(matches, [nothing]):
        if how == "inner":
            yield found
        elif len(found.left) or found is nothing:
            stop = left_rows if found is nothing else found.left[-1] + 1
            yield _with_unmatched(found, done, stop, is_anti=how == "anti")
            done = stop


def _with_unmatched(found: Matches, first: int, stop: int, *, is_anti: bool) -> Matches:
    """Add the left rows from `first` to `stop` that have no match, or keep only those."""
    counts = np.bincount(found.left - first, minlength=stop - first)
    left = np.repeat(np.arange(first, stop), counts == 0 if is_anti else np.maximum(counts, 1))
    scores = [np.full(len(left), NO_SCORE, each.dtype) for each in found.scores]
    rows = Matches(left, np.full(len(left), -1), np.zeros(len(left)), scores)
    if not is_anti:
        # A match moves up by the rows before it that have none.
        places = np.arange(len(found.left)) + np.cumsum(counts == 0)[found.left - first]
        for whole, some in zip((*rows[1:3], *scores), (*found[1:3], *found.scores), strict=True):
            whole[places] = some
    return rows


def in_batches(found: Matches) -> list[Matches]:
    """Cut matches into as many as make a batch of the result."""
    starts = range(0, len(found.left), _ROWS_AT_ONCE)
    return [found.select(slice(start, start + _ROWS_AT_ONCE)) for start in starts]


def joined_rows(
    left: pa.RecordBatch, right: pa.RecordBatch, names: Sequence[str], how: str, found: Matches
) -> pa.RecordBatch:
    """Make the result's rows."""
    columns = [take_rows(column, found.left) for column in left.columns]
    if how == "left" and (is_missing := found.right < 0).any():
        columns += right.take(with_nulls(found.right, is_missing)).columns
    elif how != "anti":
        columns += [take_rows(column, found.right) for column in right.columns]
    if how != "anti":
        columns += map(score_column, found.scores)
    return pa.record_batch(columns, names)


def _early_copies(run: Run, columns: MatchColumns, complete: Flags, most: int) -> Flags:
    """Mark the first `most` of each set of equal rows. No later one can be among the best."""
    firsts = columns.first_copies(run, complete)
    if most == 1:
        return np.asarray(firsts == np.arange(len(firsts), dtype=np.uint32))
    starts, rows = ragged.group_by(firsts, len(firsts))
    early = np.empty(len(firsts), np.bool_)
    early[rows] = np.arange(len(rows)) - np.repeat(starts[:-1], np.diff(starts)) < most
    return early


@kernel
def _match_greedily(
    left: Longs, right: Longs, order: Longs, left_taken: Flags, right_taken: Flags, chosen: Flags
) -> None:
    """Go through the pairs in `order`, and mark as `chosen` each whose rows are both still free.

    `left_taken` and `right_taken` are by row. All flags start as False.
    """
    for pair in order:
        if not (left_taken[left[pair]] or right_taken[right[pair]]):
            chosen[pair] = left_taken[left[pair]] = right_taken[right[pair]] = True
