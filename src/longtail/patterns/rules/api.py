"""Association rules, as a job on the engine: mine itemsets, tabulate them, and split each."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any, Unpack

from longtail.baskets.mined_itemsets import MinedError
from longtail.engine.base import Engine, Run
from longtail.engine.keywords import split_keywords
from longtail.engine.limits import MOST_ROWS, ResultLimit
from longtail.engine.listing import list_rows, start_run
from longtail.errors import OptionError, fraction, one_of, whole_number
from longtail.patterns.job import Algorithm, BasketKeywords, GroupCount, MaxBasket, Weight, open_job
from longtail.patterns.method import MiningMethod
from longtail.patterns.results.listing import ItemsetSlice, StoredRecords, cut_slices
from longtail.patterns.results.records import NO_LIMIT
from longtail.patterns.rules.generator import RuleGenerator, keep_best
from longtail.patterns.rules.given import count_column
from longtail.patterns.rules.measures import ALWAYS, MEASURES
from longtail.patterns.rules.sources import (
    RuleInput,
    RuleOptions,
    SideConstraints,
    from_baskets,
    from_itemsets,
)
from longtail.patterns.thresholds import Threshold
from longtail.signatures import Result, miner
from longtail.tables.notes import explain_if_empty
from longtail.tables.spark import takes_spark
from longtail.tables.values.items import Items, as_list
from longtail.tables.writing.destination import Batches, Destination

_FEWER_RULES = "Raise a threshold, or pass --max-size, --drop-redundant, or -k for the top K"


@miner
@takes_spark
def rules(
    source: Any,
    *,
    min_count: int | None = None,
    min_support: float | str | None = None,
    min_confidence: float | str = 0,
    min_lift: float = 0,
    max_consequent: int | None = 1,
    max_size: int | None = None,
    measures: str | Sequence[str] | None = None,
    antecedent: Items = None,
    consequent: Items = None,
    require: Items = None,
    exclude: Items = None,
    drop_redundant: bool = False,
    k: int | None = None,
    by: str = "lift",
    weight: Weight = None,
    max_basket: MaxBasket = None,
    algorithm: Algorithm = "fpgrowth",
    groups: GroupCount = None,
    **options: Unpack[BasketKeywords],
) -> Result:
    """Find the rules "baskets that hold these items also hold those".

    Args:
        source: Baskets, in any of the forms that `itemsets` takes. Or all their frequent itemsets,
            as `itemsets` or mlxtend returned them, which need no threshold.
        min_count: The fewest baskets that may hold both sides.
        min_support: The same as a share of all baskets, such as 0.01 or "1%".
        min_confidence: The least share of the antecedent's baskets that hold the consequent.
        min_lift: The least ratio of that share to the consequent's share of all baskets.
        max_consequent: The most items in a consequent, or None for any number.
        max_size: The most items on both sides together.
        measures: More columns, from leverage, conviction, jaccard, kulczynski, zhang, p_value,
            antecedent_support and consequent_support; or "all".
        antecedent: The only items that an antecedent may hold.
        consequent: The only items that a consequent may hold.
        require: Items that every antecedent must hold.
        exclude: Items that neither side may hold.
        drop_redundant: Leave out a rule if a smaller antecedent gives at least its confidence.
        k: Return only the best `k` rules, in order.
        by: The measure that says which are best: the highest, or for p_value the lowest.

    Returns:
        The columns `antecedent`, `consequent`, `count`, `support`, `confidence` and `lift`, and
        then the other measures. Rules from mlxtend's itemsets have no `count`, as those have none.

    Example:
        >>> baskets = [["tea", "milk"], ["tea", "milk", "jam"], ["tea"], ["jam"]]
        >>> found = lt.rules(baskets, min_count=2, min_confidence=0.9)
        >>> found.select(["antecedent", "consequent", "confidence"]).to_pylist()
        [{'antecedent': ['milk'], 'consequent': ['tea'], 'confidence': 1.0}]
    """
    extra = [name for name in MEASURES if measures == "all"] or as_list(measures)
    for name in extra:
        one_of("measures", name, tuple(MEASURES))
    one_of("by", by, tuple(MEASURES))
    if not (isinstance(min_lift, Real) and 0 <= min_lift < math.inf):
        raise OptionError(f"--min-lift must be a number from 0, not {min_lift!r}.")
    has_threshold = min_count is not None or min_support is not None
    request = RuleOptions(
        threshold=Threshold.of(min_count, min_support) if has_threshold else None,
        min_confidence=fraction("min_confidence", min_confidence),
        min_lift=float(min_lift),
        max_consequent=whole_number(
            "max_consequent", NO_LIMIT if max_consequent is None else max_consequent
        ),
        max_size=whole_number("max_size", NO_LIMIT if max_size is None else max_size, least=2),
        measures=tuple(dict.fromkeys([*ALWAYS, *extra, *[by] * (k is not None)])),
        sides=SideConstraints(antecedent, consequent, require, exclude),
        drop_redundant=drop_redundant,
        k=None if k is None else whole_number("k", k),
        by=by,
        method=MiningMethod(algorithm, groups),
    )
    try:
        job = open_job(source, options, weight, max_basket=max_basket)
    except MinedError as error:
        opened, column = error.source, error.items
    else:
        threshold = Threshold.of(min_count, min_support)
        mine = partial(from_baskets, job, request, threshold)
        batches = _batches(job.engine, job.destination, request, mine)
        return job.destination.deliver(job.blaming_large_baskets(batches, threshold))
    for_baskets = (weight, max_basket, *map(options.get, ("basket", "split", "shape")))
    if any(option is not None for option in for_baskets):
        raise OptionError(
            f"{opened.name} holds itemsets, so leave out --weight, --basket and --split, "
            "and --shape and --max-basket too."
        )
    if count_column(opened) is None:
        if min_count is not None or {"count", "p_value"} & {by, *as_list(measures)}:
            raise OptionError(
                f"The itemsets in {opened.name} have no counts, which --min-count, count and "
                "p_value need. Leave those out, or pass the baskets."
            )
        shares = [name for name in request.measures if name not in ("count", "p_value")]
        request = replace(request, measures=tuple(shares))
    form = ("basket", "item", "split", "shape")
    common = {name: value for name, value in options.items() if name not in form}
    _, engine, output, stream = split_keywords(common)
    destination = Destination(source, opened.paths, output, stream)
    read = partial(from_itemsets, opened, column, request)
    return destination.deliver(_batches(engine, destination, request, read))


def _batches(
    engine: Engine, destination: Destination, request: RuleOptions, find: Callable[[Run], RuleInput]
) -> Batches:
    """Run the job. `find` gives the itemsets that are split into rules."""
    with start_run(engine, destination, job="patterns") as run:
        generator, kept, why_empty = find(run)
        rows = _split(run, destination, request, generator, kept)
        yield from explain_if_empty(rows, lambda: why_empty)


def _split(
    run: Run,
    destination: Destination,
    request: RuleOptions,
    generator: RuleGenerator,
    kept: list[StoredRecords],
) -> Batches:
    """Yield all the rules of the itemsets, or the best K of them."""
    tasks = cut_slices(run, kept, generator.names.most // 64, generator.bytes_of_itemset)
    limit = ResultLimit.of("rules", _FEWER_RULES, run.memory, destination)
    if request.k is None:
        _refuse_billions(run, generator, tasks, limit)
        yield from list_rows(
            run, destination, generator.empty_batch(), generator.list_all, tasks, limit.check
        )
    else:
        # The count breaks ties, even where it is not shown.
        shown = generator.empty_batch().schema.names
        generator = replace(
            generator, measures=tuple(dict.fromkeys([*generator.measures, "count"]))
        )
        best = partial(generator.best, request.k, request.by)
        found = generator.empty_batch()
        for more in run.stream("Ranking", best, tasks):
            found = keep_best([found, more], request.k, request.by)
            ResultLimit("rules", "Lower -k", run.memory).check(len(found), 3 * found.nbytes)
        yield found.select(shown)


def _refuse_billions(
    run: Run, generator: RuleGenerator, tasks: list[ItemsetSlice], limit: ResultLimit
) -> None:
    """If there could be too many rules, count them before the first is listed."""
    if (
        sum(task.rows * generator.most_rules(task.kept.extent.longest) for task in tasks)
        > MOST_ROWS
    ):
        rows = 0
        for found in run.stream("Counting", generator.count, tasks):
            rows += found
            limit.check(rows, rows * generator.row_bytes(size=2))
