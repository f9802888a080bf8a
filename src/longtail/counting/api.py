"""The most frequent terms of a file, a column or a stream."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Unpack

import pyarrow as pa

from longtail.baskets.headers import find_usual
from longtail.baskets.url_items import find_urls
from longtail.counting import hash_aggregation, ranking
from longtail.counting.external_sort import sort_beyond_memory
from longtail.counting.hash_aggregation import PartitionedTerms
from longtail.counting.largest import largest_values
from longtail.counting.most_frequent import most_frequent
from longtail.counting.notes import suggest_weight
from longtail.counting.terms import TermBatch, TermReader
from longtail.engine.base import Block, Engine, Run, Store
from longtail.engine.keywords import JobKeywords, split_keywords
from longtail.engine.limits import ResultLimit
from longtail.engine.listing import RowBatches, list_in_one_task, start_run
from longtail.errors import InputError, OptionError, whole_number
from longtail.signatures import Result, miner
from longtail.tables.names import listed, simplify
from longtail.tables.notes import report_columns, report_rows, rows_used
from longtail.tables.source import Source
from longtail.tables.spark import takes_spark
from longtail.tables.table import LINE
from longtail.tables.values import cells
from longtail.tables.values.folding import aspects
from longtail.tables.values.items import as_list
from longtail.tables.writing.destination import (
    Batches,
    Destination,
    text_as_string,
    with_free_names,
)

_TERM_COLUMNS = ("term", "query", "searchterm", "keyword", "word", "tag")
#: A larger K is found by sorting all counts, which can spill.
_LARGEST_HEAP = 1_000_000
_ORDER = "count DESC, term"


@miner
@takes_spark
def top(
    source: Any,
    k: int = 10,
    *,
    column: str | None = None,
    weight: str | None = None,
    by: str | Sequence[str] | None = None,
    split: str | None = None,
    fold: str | Sequence[str] = "none",
    all: bool = False,
    largest: bool = False,
    **options: Unpack[JobKeywords],
) -> Result:
    """Find the `k` most frequent terms, exactly.

    Args:
        source: A path or glob, a list of paths, a data frame or series, an Arrow stream, or an
            iterable of terms. With no column named, a file is plain lines unless its name says
            that it is a table.
        k: How many terms to return.
        column: The column of terms, or of lists of them.
        weight: A column of numbers to add up, instead of counting rows.
        by: A column, or several, that makes groups. Each group gets its own top `k`.
        split: A regular expression that cuts each line or cell into terms. `\\s+` gives words.
        fold: What to ignore: any of "case", "accents", "blanks" and "punctuation"; "text" for
            case and blanks; or "all".
        all: Return every term, whatever `k` is.
        largest: Return the largest values of a numeric column instead, as `value`.

    Returns:
        The groups' columns, `term` and `count`: by group, then by falling count, then by term.

    Example:
        >>> lt.top(["tea", "jam", "tea", "milk", "tea", "jam"], k=2).to_pylist()
        [{'term': 'tea', 'count': 3}, {'term': 'jam', 'count': 2}]
    """
    kept = None if all else whole_number("k", k)
    ignored = aspects(fold)
    if largest and (weight or split or ignored):
        raise OptionError("--largest cannot be combined with --weight, --split or --fold.")
    if split is not None:
        cells.check_separators(split)
    named = [str(name) for name in [column, weight, *as_list(by)] if name is not None]
    reading, engine, output, stream = split_keywords(options)
    opened = Source(source, reading, named or _TERM_COLUMNS, lines=not named)
    reader = _make_reader(opened, column, weight, as_list(by), split, ignored, largest)
    destination = Destination(source, opened.paths, output, stream, nullable=True)
    taken = (
        "each line"
        if reader.column == LINE and opened.is_headless and opened.paths
        else reader.column
    )
    report_columns({"column": taken, "weight": reader.weight, "by": " + ".join(reader.by) or None})
    return destination.deliver(_batches(engine, opened, reader, kept, largest, destination))


def _make_reader(
    source: Source,
    column: str | None,
    weight: str | None,
    by: list[str],
    split: str | None,
    fold: frozenset[str],
    largest: bool,
) -> TermReader:
    """Find the column of terms, and check that it and the groups' columns can be counted."""
    groups = tuple(dict.fromkeys(map(source.find, by)))
    weight = None if weight is None else source.find(weight)
    if column is None and source.url_parameter:
        column = find_urls(source, (*groups, weight), option="column")
    if column is None:
        free = [name for name in source.columns if name not in (*groups, weight)]
        usual = (
            free if len(free) == 1 else [name for name in free if simplify(name) in _TERM_COLUMNS]
        )
        usual = usual or as_list(find_usual(free, " ".join(_TERM_COLUMNS)))  # A nested field.
        if len(usual) != 1:
            raise InputError(
                f"Which column of {source.name} holds the terms? Its columns are "
                f"{listed(source.columns)}. Name it with --column, or pass --lines."
            )
        column = usual[0]
    kind = source.type_of(column := source.decoded(column))
    if split is not None and kind != cells.TEXT:
        raise OptionError(f"--split cuts text, but {column!r} holds {kind}.")
    kinds = (
        *map(source.type_of, groups),
        kind.value_type if cells.is_list(kind) and not largest else kind,
    )
    for each in kinds:
        if pa.types.is_nested(each) or isinstance(each, pa.BaseExtensionType) or each == "float16":
            raise InputError(
                f"Terms and groups must be text, numbers or times, not {each}. Convert the column."
            )
    return TermReader(
        column, kinds, groups, weight, split, fold if kinds[-1] == cells.TEXT else frozenset()
    )


def _batches(
    engine: Engine,
    source: Source,
    reader: TermReader,
    k: int | None,
    largest: bool,
    destination: Destination,
) -> Batches:
    """Run the job by the method that suits it, and yield its rows under their final names."""
    own = ["value"] if largest else ["term", "count"]
    names = with_free_names(own, reader.by, "_group")[len(own) :] + own
    with start_run(engine, destination, job="terms") as run:
        if not largest:
            source.encode(reader.column)
        if largest:
            empty_batch, sort = largest_values(run, source, reader, k)
        elif reader.by or k is None or k > _LARGEST_HEAP:
            empty_batch, sort = _sorted_counts(run, source, reader, k, destination.in_memory)
        else:
            yield _rename(names, most_frequent(run, source, reader, k))
            return
        rows = partial(_rename_all, names, sort)
        yield from list_in_one_task(run, destination, _rename(names, empty_batch), rows)


def _rename(names: list[str], batch: pa.RecordBatch) -> pa.RecordBatch:
    return text_as_string(dict(zip(names, batch.columns, strict=True)))


def _rename_all(names: list[str], sort: Callable[[], RowBatches]) -> RowBatches:
    return (_rename(names, batch) for batch in sort())


def _sorted_counts(
    run: Run, source: Source, reader: TermReader, k: int | None, whole: bool
) -> tuple[pa.RecordBatch, Callable[[], RowBatches]]:
    """Count every term. Return an empty batch, and a function that yields the sorted rows.

    `whole` says that the result will be held in memory, and so must fit.
    """
    mapped = hash_aggregation.map_terms(
        run, reader.read, source.splits(reader.columns, run.workers, run.task_memory)
    )
    report_rows(source, mapped.tally)
    empty_batch = ranking.no_rows(reader, mapped.has_fractions)
    counted = _count_all(run, reader, mapped)
    if (used := rows_used(mapped.tally)) > 1:
        # Where a row has several terms, their number says nothing of repeats.
        is_single = not reader.split and not cells.is_list(source.type_of(reader.column))
        is_each_once = is_single and used == sum(rows for _, rows in counted)
        suggest_weight(source, reader, is_each_once=is_each_once)
    del mapped
    limit = ResultLimit("terms", "Ask for fewer with -k", run.memory if whole else None)
    if k is None:
        limit.check(sum(rows for _, rows in counted), sum(block.size for block, _ in counted))
    sort = partial(sort_beyond_memory, run.threads, run.memory, empty_batch.schema, _ORDER, k)
    return empty_batch, partial(_in_order, sort, limit, [block for block, _ in counted])


def _in_order(
    sort: Callable[[RowBatches], RowBatches],
    limit: ResultLimit,
    blocks: list[Block[pa.RecordBatch]],
) -> RowBatches:
    """Sort the blocks' rows, and stop if they pass the limit."""
    rows = size = 0
    for batch in sort(block.get() for block in blocks):
        rows, size = rows + len(batch), size + batch.nbytes
        limit.check(rows, size)
        yield batch


def _count_all(
    run: Run, reader: TermReader, mapped: PartitionedTerms
) -> list[tuple[Block[pa.RecordBatch], int]]:
    """Count every partition, and return the stored batches with their numbers of rows."""
    keep = partial(_keep, run.store, reader, mapped.has_fractions)
    reducer = partial(hash_aggregation.reduce_share, run.store, run.task_memory, keep)
    found: Iterator[list[tuple[Block[pa.RecordBatch], int]]]
    found = run.stream("Counting", reducer, hash_aggregation.shares(mapped.blocks, run.task_memory))
    return [each for part in found for each in part]


def _keep(
    store: Store, reader: TermReader, fractional: bool, terms: TermBatch
) -> tuple[Block[pa.RecordBatch], int]:
    rows = ranking.as_rows(reader, terms, ranking.totals(terms, fractional).copy())
    return store.put(rows), len(rows)
