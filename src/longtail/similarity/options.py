"""The keywords that the public functions share, and the metrics that they ask for."""

import pkgutil
from collections.abc import Mapping, Sequence
from datetime import timedelta
from decimal import Decimal
from typing import Annotated, Any

from longtail.errors import OptionError, one_of, whole_number
from longtail.similarity.metrics.base import Metric
from longtail.similarity.metrics.quantity import QuantityMetric
from longtail.similarity.metrics.registry import DEFAULT_METRIC, GRAM_METRICS, METRICS
from longtail.tables.names import matches
from longtail.tables.values.folding import SPACING, aspects

_WORDS = "words"
_METRIC = ", ".join(f'"{name}" ({entry.summary})' for name, entry in METRICS.items()) + "."
_DISTANCE = (
    "The most edits, the greatest difference of numbers, or a duration such as 5m. "
    "Pass this or `min_similarity`."
)
_SIMILARITY = "The least similarity. For edits that is 1 − distance ÷ the greatest there could be."
_Q = (
    f'With {GRAM_METRICS}, the length of the grams to compare, or "{_WORDS}". '
    "By default 3 for tfidf, and words for the others."
)
_EACH = " A list or a dictionary gives each column of `on` its own."

Distance = int | float | Decimal | str | timedelta
MetricName = Annotated[str, _METRIC]
MaxDistance = Annotated[Distance | None, _DISTANCE]
MinSimilarity = Annotated[float | str | None, _SIMILARITY]
GramLength = Annotated[int | str | None, _Q]
# The same for several columns: one value for all, a list in the order of `on`, or a dictionary.
MetricNames = Annotated[str | Sequence[str] | Mapping[Any, str], _METRIC + _EACH]
MaxDistances = Annotated[
    Distance | Sequence[Distance | None] | Mapping[Any, Distance] | None, _DISTANCE + _EACH
]
MinSimilarities = Annotated[
    float | Sequence[float | str | None] | Mapping[Any, float | str] | None, _SIMILARITY + _EACH
]
GramLengths = Annotated[
    int | str | Sequence[int | str | None] | Mapping[Any, int | str] | None, _Q + _EACH
]

OnColumn = Annotated[str | None, "The column of strings, if there are several."]
OnColumns = Annotated[
    str | Sequence[str] | None,
    "The column or columns to compare. A pair must match on all that are not empty.",
]
ExactColumns = Annotated[str | Sequence[str] | None, "Columns that must be equal, after folding."]
Folding = Annotated[
    str | Sequence[str],
    'What to ignore: any of "case", "accents", "blanks" and "punctuation", or "all". '
    'Also "spacing", which removes every blank.',
]
MatchingSegments = Annotated[
    int | None, "Pass-Join-K's K, which changes only speed. By default a sample decides."
]


def read_fold(names: Folding) -> frozenset[str]:
    return aspects(names, also=[SPACING])


def make_metric(
    name: str,
    *,
    max_distance: MaxDistance = None,
    min_similarity: MinSimilarity = None,
    q: GramLength = None,
    needs_threshold: bool = True,
) -> Metric:
    """Check a user's options for one column, and load the metric that they name."""
    one_of("metric", name, tuple(METRICS))
    kind: type[Metric] = pkgutil.resolve_name(f"longtail.similarity.metrics.{METRICS[name].path}")
    thresholds = {"distance": max_distance, "similarity": min_similarity}
    given = {score for score, threshold in thresholds.items() if threshold is not None}
    if len(given) > 1 or not given <= set(kind.scores) or (needs_threshold and not given):
        raise OptionError(_ask_for_threshold(name, kind))
    if q is not None and not METRICS[name].takes_grams:
        raise OptionError(f"--q is for --metric {GRAM_METRICS}.")
    if isinstance(q, str) and q != _WORDS:
        raise OptionError(f"--q must be a whole number or {_WORDS}, not {q!r}.")
    length = kind.default_q if q is None else None if q == _WORDS else whole_number("q", q)
    metric = kind.of(max_distance=max_distance, min_similarity=min_similarity, q=length)
    if metric.is_set and needs_threshold and not metric.has_threshold:
        raise OptionError(_ask_for_threshold(name, kind))
    return metric


def _ask_for_threshold(name: str, kind: type[Metric]) -> str:
    if len(kind.scores) > 1:
        return "Pass either --max-distance, such as 2, or --min-similarity, such as 0.8."
    if kind.scores == ("distance",):
        return f"--metric {name} needs a --max-distance, and takes no --min-similarity."
    return f"--metric {name} needs a --min-similarity above 0, and takes no --max-distance."


def make_metrics(
    on: Sequence[str],
    metric: MetricNames,
    *,
    max_distance: MaxDistances,
    min_similarity: MinSimilarities,
    q: GramLengths,
    needs_threshold: bool = True,
) -> list[Metric]:
    """Make a metric for each column of `on`."""
    return [
        make_metric(
            name or DEFAULT_METRIC,
            max_distance=most,
            min_similarity=least,
            q=length,
            needs_threshold=needs_threshold,
        )
        for name, most, least, length in zip(
            _per_column("metric", metric, on),
            _per_column("max-distance", max_distance, on),
            _per_column("min-similarity", min_similarity, on),
            _per_column("q", q, on),
            strict=True,
        )
    ]


def why_no_pairs(metrics: Sequence[Metric], ignored: frozenset[str], *, has_exact: bool) -> str:
    """What to say if nothing matched: the thresholds, and the options that would match more."""
    limits = dict.fromkeys(each.threshold for each in metrics if each.has_threshold)
    exact = " among rows that are equal in --exact" * has_exact
    if not limits:
        return f"No pair can be compared{exact}."
    can_fold = not ignored and not all(isinstance(each, QuantityMetric) for each in metrics)
    cure = ", or pass --fold all to ignore case, accents and punctuation" * can_fold
    return f"No pair meets {' and '.join(limits)}{exact}. Loosen that{cure}."


def _per_column(option: str, given: object, on: Sequence[str]) -> list[Any]:
    """Spread an option over the columns. One that a dictionary leaves out gets None."""
    if isinstance(given, Mapping):
        named = {str(name): value for name, value in given.items()}
        if unknown := [name for name in named if not matches(name, on)]:
            raise OptionError(f"--{option} names {unknown[0]!r}, which is not in --on.")
        return [next((named[name] for name in matches(column, list(named))), None) for column in on]
    values = list(given) if isinstance(given, list | tuple) else [given]
    if len(values) not in (1, len(on)):
        raise OptionError(f"--{option} needs one value, or one for each column of --on.")
    return values * (len(on) // len(values))
