"""Paths and trees through given vertices."""

import dataclasses

import numpy as np

import longtail as lt
from benchmarks.catalogue.cases import Case, Run, sparse

_WORDS = ["0", "1", "2", "3"]


def _labelled(count):
    """Each word is on a hundredth of the vertices."""
    labels = (np.arange(count) % 100).astype(str)
    return dataclasses.replace(sparse(count), vertex_properties={"label": labels})


CASES = [
    Case(
        "steiner_tree",
        sparse,
        200_000,
        1,
        Run(lambda s: lt.algorithms.steiner_tree(s.graph, list(range(100)))),
    ),
    Case(
        "steiner_path",
        sparse,
        30_000,
        1,
        Run(lambda s: lt.algorithms.steiner_path(s.graph, list(range(8)))),
    ),
    Case(
        "group_steiner_tree",
        _labelled,
        30_000,
        1,
        Run(lambda s: lt.algorithms.group_steiner_tree(s.graph, _WORDS)),
    ),
    Case(
        "group_steiner_path",
        _labelled,
        30_000,
        1,
        Run(lambda s: lt.algorithms.group_steiner_path(s.graph, _WORDS)),
    ),
    Case(
        "keyword_search",
        _labelled,
        100_000,
        1,
        Run(lambda s: lt.algorithms.keyword_search(s.graph, _WORDS)),
    ),
]
