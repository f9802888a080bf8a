"""Itemsets that were mined already, by `itemsets` or by mlxtend, as the source of rules.

A rule's measures need the count of each side, so every subset of an itemset must be there too.
"""

import itertools
import math
from fractions import Fraction
from typing import NamedTuple, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.baskets.catalog import make_catalog
from longtail.engine.base import Run
from longtail.engine.reading import TableRequest, read_table
from longtail.errors import InputError
from longtail.kernels import arrow, ragged
from longtail.kernels.arrays import Array, Flags, Longs, Ragged, offsets_of
from longtail.kernels.encoding import encode
from longtail.kernels.interner import intern_rows
from longtail.patterns.pfp.f_list import FList
from longtail.patterns.results import records
from longtail.patterns.results.listing import RecordCollector, StoredRecords
from longtail.patterns.rules import supports
from longtail.patterns.rules.supports import SupportTable
from longtail.tables.names import matches
from longtail.tables.source import Source
from longtail.tables.values import cells
from longtail.tables.values.numbers import parse_numbers

_RECORDS_AT_ONCE = 1 << 16
_MOST_BASKETS = 2**53
#: The 2^62 subsets of a longer itemset cannot all be there.
_LONGEST = 62


class GivenItemsets(NamedTuple):
    """Itemsets in the order of the F-list. Each is a path of ids that starts with its rarest.

    `name` is the source's, for messages, and `total` the number of baskets that they came from.
    """

    name: str
    items: pa.Array
    f_list: FList
    paths: Ragged
    counts: Longs
    total: int

    def kept(self, collector: RecordCollector, wanted: Flags) -> list[StoredRecords]:
        """Store the `wanted` itemsets as records."""
        rows = np.flatnonzero(wanted)
        blocks = np.split(rows, range(_RECORDS_AT_ONCE, len(rows), _RECORDS_AT_ONCE))
        return collector(
            records.as_records(ragged.take(self.paths, some), self.counts[some]) for some in blocks
        )

    def holding(self, items: Flags) -> Flags:
        """Which itemsets hold any of the flagged items."""
        return np.diff(offsets_of(items[self.paths.values])[self.paths.offsets]) > 0

    def tabulate(self, run: Run, collector: RecordCollector) -> SupportTable:
        """Make the table of counts, and check that it has every subset of every itemset."""
        everything = [(range(len(self.items)), self.kept(collector, self.counts > 0))]
        table = supports.tabulate(run, everything, collector.search, self.f_list)
        row, without, count = supports.find_lacking(table, *self.paths, self.counts)
        if row >= 0:
            path = self.paths.values[self.paths.offsets[row] : self.paths.offsets[row + 1]]
            subset = self.items.take(arrow.column(np.sort(np.delete(path, without)))).to_pylist()
            if not count:
                _refuse_incomplete(self.name, subset)
            _refuse_inconsistent(self.name, f"{subset} is rarer than an itemset that holds it")
        return table


def count_column(source: Source) -> str | None:
    """The name of the column that has the itemsets' counts, if there is one."""
    return next(iter(matches("count", source.columns) + matches("freq", source.columns)), None)


def read_given(run: Run, source: Source, column: str) -> GivenItemsets:
    """Read and check itemsets, whose items are lists in `column`.

    With no `count_column`, the counts and the total are only in the right proportion.
    """
    names = [column, source.find("support"), *filter(None, [count_column(source)])]
    table = read_table(run, source, TableRequest.of(source, names))
    lists, *numbers = map(arrow.single, table.columns)
    counts, total = _counts(
        source.name, *(_positive_numbers(source.name, each) for each in numbers)
    )
    offsets, values = _read_lists(source.name, column, cells.plain(lists))
    codes, distinct = encode(values)
    is_single = np.diff(offsets) == 1
    own_counts = np.zeros(len(distinct), np.int64)
    own_counts[codes[offsets[:-1][is_single]]] = counts[is_single]
    if not (is_counted := (own_counts > 0)[codes]).all():
        _refuse_incomplete(source.name, [values[int(is_counted.argmin())].as_py()])
    catalog = make_catalog(distinct, own_counts, own_counts > 0)
    order = np.argsort(-catalog.counts, kind="stable")
    rarest_first = order[::-1].astype(np.uint32)
    places = np.argsort(rarest_first).astype(np.uint32)[catalog.ids[codes]]
    # Transposing twice sorts each itemset.
    paths = ragged.transpose(ragged.transpose(Ragged(offsets, places), len(order)), len(counts))
    is_repeat = np.diff(paths.values) == 0
    is_repeat[paths.offsets[1:-1] - 1] = False
    if is_repeat.any() or intern_rows(paths)[1].rows < paths.rows:
        _refuse_inconsistent(source.name, "an itemset, or an item of one, is there twice")
    if paths.lengths.max(initial=0) > _LONGEST:
        _refuse_incomplete(
            source.name, f"most subsets of an itemset of {paths.lengths.max()} items"
        )
    rows = np.argsort(-paths.values[paths.offsets[:-1]].astype(np.int64), kind="stable")
    paths = ragged.recode(ragged.take(paths, rows), rarest_first)
    f_list = FList(order.astype(np.uint32), catalog.counts[order])
    return GivenItemsets(source.name, catalog.items, f_list, paths, counts[rows], total)


def _read_lists(name: str, label: str, column: pa.Array) -> tuple[Longs, pa.Array]:
    """Return the offsets and items of a column of lists, or of JSON arrays."""
    texts = column if column.type == cells.TEXT else None
    lists = column if texts is None else cells.json_lists(texts)
    if cells.is_list(lists.type):
        offsets, values = cells.unpack(lists)
        is_whole = np.diff(offsets).all() and cells.present(values).all()
        # Text that is no JSON array, such as `frozenset({'tea'})`, reads as a list of itself.
        if is_whole and (texts is None or not _is_first(texts, offsets, values)):
            return offsets, values
    raise InputError(
        f"Each cell of {label!r} in {name} must be a list of items, which in CSV is a JSON array. "
        "Pass the frame itself, or a file that `longtail itemsets` wrote."
    )


def _is_first(texts: pa.Array, offsets: Longs, values: pa.Array) -> bool:
    """Whether any cell's text is the first item of the list that was read from it."""
    return bool(pc.any(pc.equal(texts, values.take(arrow.column(offsets[:-1])))).as_py())


def _positive_numbers(name: str, column: pa.Array) -> Array:
    numbers = parse_numbers(column).cast(pa.float64(), safe=False)
    values = arrow.numbers(numbers, np.float64)
    if numbers.null_count or not (values > 0).all():
        raise InputError(f"Each count and support in {name} must be a number above 0.")
    return values


def _counts(name: str, shares: Array, counts: Array | None = None) -> tuple[Longs, int]:
    """Each itemset's count, and the number of baskets."""
    if not len(shares):
        return np.empty(0, np.int64), 1
    if counts is None:
        total = _common_denominator(np.unique(shares))
        counts = np.rint(shares * min(total, _MOST_BASKETS))
    else:
        total = round(counts.max() / shares.max())
    # A spreadsheet keeps about ten digits of a support.
    if not counts.max() <= total <= _MOST_BASKETS or not np.allclose(
        np.rint(counts) / total, shares, rtol=1e-7, atol=1e-9
    ):
        _refuse_inconsistent(
            name, "the supports are not shares of one number of baskets, or were rounded"
        )
    return np.rint(counts).astype(np.int64), total


def _common_denominator(shares: Array) -> int:
    """The fewest baskets that give just these supports. The real number is a multiple of it."""
    total = 1
    while total <= _MOST_BASKETS and len(odd := shares[np.rint(shares * total) / total != shares]):
        near = (Fraction(odd[0]).limit_denominator(2**bits) for bits in itertools.count(1))
        denominator = next(each for each in near if float(each) == odd[0]).denominator
        total, shares = math.lcm(total, denominator), odd[1:]
    return total


def _refuse_incomplete(name: str, subset: object) -> NoReturn:
    raise InputError(
        f"The itemsets in {name} lack the count of {subset}, which their rules need. Pass the "
        "baskets instead, with a threshold, or all their frequent itemsets: not only the closed "
        "or maximal ones, nor those of --min-size or --require, nor some of the rows."
    )


def _refuse_inconsistent(name: str, problem: str) -> NoReturn:
    raise InputError(
        f"In {name}, {problem}. Pass one unchanged result of `itemsets`, or the baskets with a "
        "threshold."
    )
