"""What a set of rules predicts for new baskets."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Unpack, overload

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.baskets.gather import CountedBaskets
from longtail.baskets.grouping import Baskets
from longtail.engine.base import Block, Store
from longtail.engine.limits import ResultLimit
from longtail.engine.listing import list_rows, start_run
from longtail.errors import InputError, whole_number
from longtail.kernels import arrow, heap, ragged
from longtail.kernels.arrays import NO_ID, Array, Ids, Longs, Ragged
from longtail.kernels.jit import kernel
from longtail.patterns.job import BasketJob, BasketKeywords, open_job
from longtail.patterns.results.item_names import ItemNames
from longtail.patterns.results.records import NO_LIMIT
from longtail.signatures import FilePath, PandasLike, PolarsLike, Result, SparkLike, documented
from longtail.tables.files.paths import find_paths
from longtail.tables.notes import explain_if_empty
from longtail.tables.options import ReadOptions
from longtail.tables.source import Source
from longtail.tables.spark import takes_spark
from longtail.tables.values import cells
from longtail.tables.writing.destination import Batches, with_free_names

if TYPE_CHECKING:
    import pandas
    import polars
    import pyspark.sql

_COLUMNS = ("antecedent", "consequent", "confidence")
_PREDICTION = np.dtype([("basket", "i8"), ("item", "i8"), ("rule", "i8")])
_PREDICTIONS_AT_ONCE, _BASKETS_AT_ONCE = 1 << 18, 1 << 12


class _RuleIndex(NamedTuple):
    """Rules, most confident first. Each is listed under one item of its antecedent."""

    antecedents: Ragged
    consequents: Ragged
    listed: Ragged


# The result is like the second argument, where `signatures.miner` would go by the first.
@overload
def predict(*args: Any, output: FilePath, **options: Any) -> None: ...
@overload
def predict(*args: Any, stream: Literal[True], **options: Any) -> pa.RecordBatchReader: ...
@overload
def predict(
    rules: Any, source: SparkLike, n: int | None = 10, **options: Unpack[BasketKeywords]
) -> "pyspark.sql.DataFrame": ...
@overload
def predict(
    rules: Any, source: PandasLike, n: int | None = 10, **options: Unpack[BasketKeywords]
) -> "pandas.DataFrame": ...
@overload
def predict(
    rules: Any, source: PolarsLike, n: int | None = 10, **options: Unpack[BasketKeywords]
) -> "polars.DataFrame": ...
@overload
def predict(
    rules: Any, source: object, n: int | None = 10, **options: Unpack[BasketKeywords]
) -> pa.Table: ...
@documented  # type: ignore[misc]  # The first two overloads take any arguments.
@takes_spark
def predict(
    rules: Any, source: Any, n: int | None = 10, **options: Unpack[BasketKeywords]
) -> Result:
    """Predict items for each basket: those it lacks, from the rules whose antecedent it holds.

    Args:
        rules: A result of `rules`, or a file of one.
        source: Baskets, in any of the forms that `itemsets` takes, with the same options.
        n: The most items for a basket, or None for all.

    Returns:
        A table of the same kind as `source`.
        The basket's key columns, or if each row is a basket its number from 0 as `basket`; then
        `item`, and the highest `confidence` of a rule for it. Each basket's best come first.
        A number is a position in the source, for `iloc`, whatever its index and `where` are.

    Example:
        >>> baskets = [["tea", "milk"], ["tea", "milk", "jam"], ["tea"], ["jam"]]
        >>> lt.predict(lt.rules(baskets, min_count=2), [["jam"], ["milk"]]).to_pylist()
        [{'basket': 1, 'item': 'tea', 'confidence': 1.0}]
    """
    n = whole_number("n", NO_LIMIT if n is None else n)
    table = _read_rules(rules)
    job = open_job(source, options, also_read=find_paths(rules))
    reason = "There are no predictions: " + (
        "no basket holds a rule's antecedent and lacks its consequent. Check that --item and "
        "--split are those of the rules, or mine more rules."
        if len(table)
        else "there are no rules."
    )
    return job.destination.deliver(explain_if_empty(_batches(job, table, n), lambda: reason))


def _read_rules(rules: Any) -> pa.RecordBatch:
    """Read and check the rules, and sort them by falling confidence."""
    source = Source(rules, ReadOptions(), _COLUMNS)
    names = [source.find(name) for name in _COLUMNS]
    parts: list[list[pa.Array]] = [[pa.nulls(0, source.type_of(name))] for name in names]
    for split in source.splits(names, workers=1, task_memory=NO_LIMIT):
        for batch in split.read():
            for part, name in zip(parts, names, strict=True):
                part.append(cells.plain(batch.columns[name]))
    *sides, confidence = map(pa.concat_arrays, parts)
    sides = [cells.json_lists(side) if side.type == cells.TEXT else side for side in sides]
    problem = f"{source.name} must have lists of items on both sides, and numbers as confidence."
    try:
        confidence = confidence.cast(pa.float64())
    except pa.ArrowException:
        raise InputError(problem) from None
    if confidence.null_count or not all(
        cells.is_list(side.type)
        and np.diff(cells.unpack(side)[0]).all()
        and not side.flatten().null_count
        for side in sides
    ):
        raise InputError(problem)
    return pa.record_batch([*sides, confidence], _COLUMNS).sort_by([("confidence", "descending")])


def _batches(job: BasketJob, rules: pa.RecordBatch, n: int) -> Batches:
    """Run the job, and yield the predictions in the order of the source's baskets."""
    with start_run(job.engine, job.destination, job="patterns") as run:
        gathered = replace(job, roles=replace(job.roles, origins=True)).gather(run)
        items, ids, index = _index_rules(rules, gathered)
        confidences = arrow.numbers(rules["confidence"], np.float64)
        item_names, shared = ItemNames(items), run.store.put((index, ids, confidences))
        task = partial(_predict, run.store, shared, item_names, n)
        blocks = list(zip(gathered.blocks, gathered.origins, strict=True))
        keys = job.roles.keys
        kinds = [job.source.type_of(key) for key in keys] or [pa.int64()]
        no_rows = [pa.nulls(0, kind) for kind in [*kinds, item_names.type, pa.float64()]]
        own = ["item", "confidence"]
        names = with_free_names(own, keys or ["basket"], "_basket")[len(own) :] + own
        limit = ResultLimit(
            "predictions", "Lower -n", run.memory if keys or job.destination.in_memory else None
        )
        empty = pa.record_batch(no_rows, names)
        if not keys:
            named = partial(_predict_with_names, names, task)
            yield from list_rows(run, job.destination, empty, named, blocks, limit.check)
            return
        yield empty
        # Baskets with keys were shuffled, so their predictions are held, and put back in order.
        held, rows, size = [], 0, 0
        for found in run.stream("Predicting", task, blocks):
            rows, size = rows + len(found), size + found.nbytes
            limit.check(rows, size)
            held.append(found)
        if held:
            ordered = pa.Table.from_batches(held).sort_by("row").drop_columns("row")
            yield from ordered.rename_columns(names).to_batches()


def _predict_with_names(
    names: list[str], predict: partial[pa.RecordBatch], task: Any
) -> list[pa.RecordBatch]:
    return [predict(task).rename_columns(names)]


def _index_rules(
    rules: pa.RecordBatch, gathered: CountedBaskets
) -> tuple[pa.Array, Ids, _RuleIndex]:
    """Return the rules' items in order, the baskets' items' ids among them, and the index."""
    vocabulary = gathered.vocabulary.items
    (left_offsets, left), (right_offsets, right) = map(cells.unpack, rules.columns[:2])
    named = pa.concat_arrays([left, right.cast(left.type)])
    try:
        named = named.cast(vocabulary.type) if len(vocabulary) else named
    except pa.ArrowException:
        raise InputError(
            f"The rules' items are {named.type}, but the baskets' are {vocabulary.type}."
        ) from None
    items = named.unique().sort()
    named_ids = arrow.numbers(pc.index_in(named, items), np.uint32)
    places = pc.index_in(vocabulary.cast(items.type), items).fill_null(-1)
    ids = arrow.numbers(places, np.uint32)
    antecedents = Ragged(left_offsets, named_ids[: len(left)])
    counts = np.zeros(len(items), np.int64)
    counts[ids[ids != NO_ID]] = gathered.counts[ids != NO_ID]
    # A rule is listed under its rarest item, so that few baskets have to try it.
    by_count = np.argsort(counts, kind="stable")
    ranks = np.argsort(by_count)[antecedents.values]
    rarest = np.minimum.reduceat(ranks, left_offsets[:-1]) if len(rules) else by_count
    listed = ragged.group_by(by_count[rarest].astype(np.uint32), len(items))
    consequents = Ragged(right_offsets, named_ids[len(left) :])
    return items, ids, _RuleIndex(antecedents, consequents, listed)


def _predict(
    store: Store,
    shared: Block[tuple[_RuleIndex, Ids, Array]],
    names: ItemNames,
    n: int,
    task: tuple[Block[Baskets], Block[pa.RecordBatch]],
) -> pa.RecordBatch:
    """Predict for one block of baskets. The task's second block says where each came from."""
    index, ids, confidences = shared.get()
    baskets, width = ragged.recode(task[0].get().items, ids), len(names.ids)
    held, best = np.zeros(width, np.bool_), np.zeros(width, np.int64)
    entries, out = np.empty(width, heap.ENTRY), np.empty(_PREDICTIONS_AT_ONCE + width, _PREDICTION)
    parts, basket = [out[:0]], 0
    while basket < baskets.rows:
        store.check()
        basket, found = _match(baskets, basket, index, confidences, n, held, best, entries, out)
        parts.append(out[:found].copy())
    predicted = np.concatenate(parts)
    origins = task[1].get().take(arrow.column(predicted["basket"]))
    origins = origins.append_column("item", names.of(predicted["item"]))
    return origins.append_column("confidence", arrow.column(confidences[predicted["rule"]]))


@kernel
def _match(
    baskets: Ragged,
    first: int,
    index: _RuleIndex,
    confidences: Array,
    n: int,
    held: Array,
    best: Longs,
    entries: Array,
    out: Array,
) -> tuple[int, int]:
    """Write the best `n` predictions of each basket from `first`, until `out` is nearly full.

    Returns the next basket, and how many it wrote. By item, `held` says whether the basket has it,
    and `best` has its best rule so far, numbered from 1. Both are all zero between baskets.
    """
    found, stop = 0, min(len(baskets.offsets) - 1, first + _BASKETS_AT_ONCE)
    (left_offsets, left), (right_offsets, right), (starts, listed) = index
    for basket in range(first, stop):
        if found > _PREDICTIONS_AT_ONCE:
            return basket, found
        items = baskets.values[baskets.offsets[basket] : baskets.offsets[basket + 1]]
        for item in items:
            held[item] = True
        predicted = 0
        for item in items:
            for rule in listed[starts[item] : starts[item + 1]]:
                at = left_offsets[rule]
                while at < left_offsets[rule + 1] and held[left[at]]:
                    at += 1
                if at < left_offsets[rule + 1]:
                    continue
                for other in right[right_offsets[rule] : right_offsets[rule + 1]]:
                    if not held[other] and best[other] == 0:
                        entries[predicted].value, best[other] = other, rule + 1
                        predicted += 1
                    elif not held[other]:
                        best[other] = min(best[other], rule + 1)
        for entry in entries[:predicted]:
            # The sort takes whole keys, so scale the confidence by a float's 53 bits.
            entry.key = -int(confidences[best[entry.value] - 1] * 2**53)
        heap.sort(entries, predicted)
        for rank, entry in enumerate(entries[:predicted]):
            if rank < n:
                out[found].basket, out[found].item = basket, entry.value
                out[found].rule = best[entry.value] - 1
                found += 1
            best[entry.value] = 0
        for item in items:
            held[item] = False
    return stop, found
