"""The list of metrics. Help texts read it, so it imports a metric only when one is asked for."""

from typing import NamedTuple


class MetricEntry(NamedTuple):
    #: The metric's module in this package, and its subclass of `base.Metric`, as `module:Class`.
    path: str
    #: What it measures, for `help()`.
    summary: str
    #: Whether it takes `q`, to compare grams instead of words.
    takes_grams: bool = False


METRICS = {
    "levenshtein": MetricEntry("levenshtein:Levenshtein", "insert, delete or substitute"),
    "osa": MetricEntry("osa:OptimalStringAlignment", "also swap two neighbours"),
    "hamming": MetricEntry("hamming:Hamming", "only substitute"),
    "indel": MetricEntry("indel:Indel", "only insert or delete: RapidFuzz's ratio"),
    "jaro-winkler": MetricEntry("jaro_winkler:JaroWinkler", "for short names"),
    "jaccard": MetricEntry("jaccard:Jaccard", "shared ÷ all words", takes_grams=True),
    "cosine": MetricEntry("cosine:Cosine", "shared words ÷ √(n × m)", takes_grams=True),
    "tfidf": MetricEntry("tfidf:TfIdf", "cosine, in which rare grams weigh more", takes_grams=True),
    "number": MetricEntry("number:Number", "the difference of two numbers"),
    "time": MetricEntry("time:Time", "the seconds between two times"),
}
DEFAULT_METRIC = "levenshtein"


def either(names: list[str]) -> str:
    """Join two or more names as in "a, b or c"."""
    return f"{', '.join(names[:-1])} or {names[-1]}"


GRAM_METRICS = either([name for name, entry in METRICS.items() if entry.takes_grams])
