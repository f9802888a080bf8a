"""How well an atlas predicts baskets that it has not seen, beside simpler and freer rankings."""

import logging
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from longtail.atlas.building.job import AtlasJob
from longtail.atlas.building.merging import merge_spellings
from longtail.atlas.building.options import AtlasKeywords, open_job
from longtail.atlas.evaluation.holdout import HoldoutBlock, hold_out
from longtail.atlas.evaluation.rankings import Ranking, number_items, rankings
from longtail.atlas.evaluation.scoring import (
    BASKET,
    CASES,
    HITS,
    NEXT,
    RECIPROCAL_RANKS,
    UNIT,
    score_baskets,
)
from longtail.engine.base import Block
from longtail.errors import InputError, OptionError, fraction, one_of, whole_number
from longtail.kernels.arrays import NO_ID, Array, Flags, Ids, Longs
from longtail.signatures import Result, miner
from longtail.tables.spark import takes_spark
from longtail.tables.writing.destination import Batches, Destination, Output

#: The head is the fewest items that make up this share of all occurrences.
_HEAD_SHARE = 0.8
_BESTSELLERS = 10
_COLUMNS = pa.schema(
    dict.fromkeys(["given", "ranking"], pa.string())
    | dict.fromkeys(["recall", "mrr", "coverage", "bestsellers"], pa.float64())
    | {"baskets": pa.int64()}
    | dict.fromkeys(["answered", "next_recall", "next_mrr"], pa.float64())
)


@miner
@takes_spark
def evaluate(
    source: object,
    *,
    by: str = "user",
    held_out: float | str = 0.2,
    n: int = 10,
    seed: int = 0,
    output: Output = None,
    stream: bool = False,
    **options: Unpack[AtlasKeywords],
) -> Result:
    """Build an atlas from part of a log, and score its lists on the rest.

    One item of a held-out basket is given, and another is hidden. An item with no list is a miss.

    Args:
        source: A log, as for `build`.
        by: "user" holds out all baskets of some users, drawn at random; a basket with no user
            counts as one. "time" holds out the latest baskets.
        held_out: The share to hold out, such as 0.2 or "20%".
        n: How many related items are shown.
        seed: Another seed draws other users.
        output: A .csv, .jsonl or .parquet file to write instead.
        stream: Return a `pyarrow.RecordBatchReader`.

    Returns:
        A row for each set of `given` items, "all" and "tail", and each `ranking`: the "atlas",
        unpruned "counts", "popularity", "atlas+fill", and "no floor+fill", whose gain over that is
        what `min_users` and `min_count` cost. `recall` is how often the hidden item is shown, `mrr`
        the mean of 1 ÷ its rank, and `answered` how often the given item has a list of its own.
        `next_recall` and `next_mrr` hide the next item, where baskets have an order. `coverage` is
        the share of items that are shown at all, `bestsellers` the share of the slots that the ten
        most frequent take, and `baskets` how many held-out baskets the cases add up to.

    Example:
        >>> scores = lt.evaluate("examples/searches.csv").to_pylist()
        >>> [(row["ranking"], round(row["recall"], 2)) for row in scores[:3]]
        [('atlas', 0.85), ('counts', 0.85), ('popularity', 0.26)]
    """
    one_of("by", by, ("user", "time"))
    share, seed = fraction("held_out", held_out), whole_number("seed", seed, least=0)
    if share in (0, 1):
        raise OptionError("--held-out must leave baskets on both sides, as 20% does.")
    n, job = whole_number("n", n), open_job(source, needs_times=by == "time", **options)
    if n > job.criteria.related:
        raise OptionError(
            f"The atlas stores {job.criteria.related} related items. Raise -k to {n}."
        )
    job = replace(job, roles=replace(job.roles, origins=True))
    destination = Destination(source, job.inputs, output, stream)
    return destination.deliver(_batches(job, by=by, share=share, seed=seed, n=n))


def _batches(job: AtlasJob, *, by: str, share: float, seed: int, n: int) -> Batches:
    with job.engine.start() as run, run.compiling_ahead("atlas"):
        job, baskets = job.read_baskets(run)
        total = baskets.total
        baskets, parts = hold_out(run, baskets, job.roles, by=by, share=share, seed=seed)
        logging.getLogger("longtail").info(
            f"Holding out {total - baskets.total:,} of {total:,} baskets, by {by}."
        )
        log = merge_spellings(run, job, baskets)
        numbering, rows = number_items(log), []
        numbers, counts = run.store.share(numbering.numbers), numbering.counts
        for ranking in rankings(run, log, numbering, min(n, len(counts))):
            score = partial(_score, numbers, run.store.share(ranking.lists))
            sums = np.asarray(sum(run.stream("Scoring", score, parts)))
            if not (sums.any() and len(log.catalog.items)):
                raise InputError(
                    "No held-out basket has two items, or no item would be stored. "
                    "The log is too small to evaluate, or its baskets are: check --basket."
                )
            sums[:, NEXT] *= job.roles.is_ordered
            for given, chosen in (("all", counts >= 0), ("tail", _in_tail(counts))):
                figures = _figures(sums, ranking, chosen, counts)
                rows.append({"given": given, "ranking": ranking.name} | figures)
    rows.sort(key=lambda row: row["given"])
    _report_floor(job, rows)
    yield pa.RecordBatch.from_pylist(rows, _COLUMNS)


def _in_tail(counts: Longs) -> Flags:
    """Which of the falling counts come after those that make up the head's share of them all."""
    return np.asarray(np.cumsum(counts) - counts >= _HEAD_SHARE * counts.sum())


def _score(numbers: Block[Ids], lists: Block[Ids], part: HoldoutBlock) -> Array:
    return score_baskets(part.side(held_out=True).recode(numbers.get()).items, lists.get())


def _figures(sums: Array, ranking: Ranking, chosen: Flags, counts: Longs) -> dict[str, Any]:
    """The figures of the `chosen` given items. One of no cases or slots is null."""
    totals, lists = sums[chosen].sum(axis=0).tolist(), ranking.lists[chosen & (counts > 0)]
    (basket, following), shown = (totals[BASKET], totals[NEXT]), lists[lists != NO_ID]
    slots = np.bincount(shown)
    answered = int(sums[chosen & ranking.is_answered, BASKET, CASES].sum())
    return {
        "recall": _share(basket[HITS], basket[CASES]),
        "mrr": _share(basket[RECIPROCAL_RANKS], basket[CASES]),
        "coverage": np.count_nonzero(slots) / np.count_nonzero(counts),
        "bestsellers": _share(int(slots[:_BESTSELLERS].sum()), len(shown)),
        "baskets": round(basket[CASES] / UNIT),
        "answered": _share(answered, basket[CASES]),
        "next_recall": _share(following[HITS], following[CASES]),
        "next_mrr": _share(following[RECIPROCAL_RANKS], following[CASES]),
    }


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _report_floor(job: AtlasJob, rows: list[dict[str, Any]]) -> None:
    """Say what the floor costs, if there is one."""
    found = {row["ranking"]: row for row in rows if row["given"] == "all"}
    ours, free = found["atlas+fill"], found["no floor+fill"]
    if job.criteria.min_count > 1 or job.criteria.min_users > 1:
        logging.getLogger("longtail").info(
            f"The atlas answers {ours['answered']:.0%} of the cases, and with fill its recall is "
            f"{ours['recall']:.3f}. With no floor on users or baskets, those would be "
            f"{free['answered']:.0%} and {free['recall']:.3f}."
        )
