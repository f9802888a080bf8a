"""Longtail: exact, fast mining of logs, baskets, strings and graphs.

Names are imported when first used, so that `import longtail` loads no compiler.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from longtail.errors import (
    AtlasError,
    InputError,
    LongtailError,
    OptionError,
    OutputError,
    ProgramError,
    TooLargeError,
    UnknownItemError,
)

if TYPE_CHECKING:
    from longtail.atlas.building.build import build
    from longtail.atlas.evaluation.evaluate import evaluate
    from longtail.atlas.lookup.atlas import Atlas
    from longtail.counting.api import top
    from longtail.engine.base import ClusterError
    from longtail.engine.cluster import Ray
    from longtail.engine.threads import Threads
    from longtail.graph import algorithms
    from longtail.graph.graph import Graph
    from longtail.graph.procedures import procedure
    from longtail.graph.watching.api import watch
    from longtail.patterns.itemsets.api import itemsets
    from longtail.patterns.per_item.api import top_patterns
    from longtail.patterns.rules.api import rules
    from longtail.patterns.rules.prediction import predict
    from longtail.similarity.clusters import dedupe
    from longtail.similarity.lookup import FuzzyIndex
    from longtail.similarity.pairs import similar
    from longtail.similarity.table_join import fuzzy_join
    from longtail.web.app import AtlasApp

__all__ = [
    "Atlas",
    "AtlasApp",
    "AtlasError",
    "ClusterError",
    "FuzzyIndex",
    "Graph",
    "InputError",
    "LongtailError",
    "OptionError",
    "OutputError",
    "ProgramError",
    "Ray",
    "Threads",
    "TooLargeError",
    "UnknownItemError",
    "algorithms",
    "build",
    "dedupe",
    "evaluate",
    "fuzzy_join",
    "itemsets",
    "predict",
    "procedure",
    "rules",
    "similar",
    "top",
    "top_patterns",
    "watch",
]

_HOMES = {
    "Atlas": "atlas.lookup.atlas",
    "AtlasApp": "web.app",
    "ClusterError": "engine.base",
    "Graph": "graph.graph",
    "Ray": "engine.cluster",
    "Threads": "engine.threads",
    "evaluate": "atlas.evaluation.evaluate",
    "build": "atlas.building.build",
    "itemsets": "patterns.itemsets.api",
    "predict": "patterns.rules.prediction",
    "procedure": "graph.procedures",
    "rules": "patterns.rules.api",
    "FuzzyIndex": "similarity.lookup",
    "dedupe": "similarity.clusters",
    "fuzzy_join": "similarity.table_join",
    "similar": "similarity.pairs",
    "top": "counting.api",
    "top_patterns": "patterns.per_item.api",
    "watch": "graph.watching.api",
}


def __getattr__(name: str) -> object:
    if name == "algorithms":
        return import_module("longtail.graph.algorithms")
    if name not in _HOMES:
        raise AttributeError(f"module 'longtail' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"longtail.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
