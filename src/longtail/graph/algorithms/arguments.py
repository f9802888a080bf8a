"""The parameters that algorithms share, and the checks of their arguments.

A parameter that is `Annotated` with its help is also an option of the algorithm's command. Each
check returns the value as a program takes it, or raises an error that names the option.
"""

import contextlib
import math
from collections.abc import Hashable
from numbers import Real
from typing import TYPE_CHECKING, Annotated, Any

from longtail.errors import InputError, OptionError, flag, fraction

if TYPE_CHECKING:  # Help lists the algorithms, and must not wait for Arrow and Numba to load.
    from longtail.graph.graph import Graph

Id = int | str
AnyGraph = Annotated["Graph[Any]", "The `lt.Graph` to run on."]
Pattern = Annotated["Graph[Any]", "The small graph to look for."]
Source = Annotated[Id, "The id of the vertex to start from."]
Target = Annotated[Id, "The id of the vertex to reach."]
Weight = Annotated[str | None, "The edge property of weights. With None, every edge weighs 1."]
Seed = Annotated[int, "The same seed gives the same result."]
Rounds = Annotated[int, "The number of rounds."]
MaxRounds = Annotated[int, "Stop with an error if it has not settled after so many rounds."]
Tolerance = Annotated[float, "It has settled when a round changes it less."]

#: Rounding keeps a smaller change from ever being reached.
_LEAST_TOLERANCE = 1e-14
_TO_DIRECT = (
    "Use graph.to_directed(both_ways=False), in which each edge leads from its source to its "
    "target, or both_ways=True, in which it is two opposite edges."
)


class DirectionError(InputError):
    """A graph must be `directed`, or must not. Commands and queries give a `cure` of their own."""

    def __init__(self, directed: bool, cure: str) -> None:
        super().__init__(directed, cure)
        self.directed, self.cure = directed, cure

    def __str__(self) -> str:
        kind = "a directed" if self.directed else "an undirected"
        return f"This algorithm needs {kind} graph. {self.cure}"


def check_graph(graph: AnyGraph, *, directed: bool | None = None) -> AnyGraph:
    """Return `graph` if it is a graph, and directed or not as the algorithm needs."""
    from longtail.graph.graph import Graph

    if not isinstance(graph, Graph):
        if hasattr(graph, "__networkx_backend__"):
            raise OptionError(
                "Algorithms take an lt.Graph. Copy this one with lt.Graph.from_networkx, or call "
                "NetworkX's function with backend='longtail'."
            )
        raise OptionError(f"Algorithms take an lt.Graph, not {type(graph).__name__}.")
    if directed is not None and graph.directed != directed:
        raise DirectionError(directed, _TO_DIRECT if directed else "Use graph.to_undirected().")
    return graph


def vertex_id(given: Any) -> Any:
    """Return `given` if it could be an id. The program finds out whether the graph has it."""
    if isinstance(given, bool) or not isinstance(given, str | Real):
        raise OptionError(f"A vertex is named by its id, a whole number or a text, not {given!r}.")
    return given


def optional_id(given: Any) -> Any:
    """Return `given` if it could be an id, or is None."""
    return None if given is None else vertex_id(given)


def vertex_ids(given: Any) -> list[Any]:
    """Return a list of ids, given one id, several, or None for none."""
    from longtail.tables.values.items import as_list

    ids = as_list(given)
    return ids if set(map(type, ids)) <= {int, str} else list(map(vertex_id, ids))


def some_ids(option: str, given: Any) -> list[Any]:
    """Return a list of at least one id, given one or several."""
    if not (ids := vertex_ids(given)):
        raise OptionError(f"Give at least one id in {flag(option)}.")
    return ids


def positive_fraction(option: str, value: float) -> float:
    """Return `value` if it is above 0, and at most 1."""
    if (checked := fraction(option, value)) == 0:
        raise OptionError(f"{flag(option)} must be more than 0.")
    return checked


def stopping_tolerance(option: str, tolerance: float) -> float:
    """Return a tolerance from 0 to 1, raised if need be to one that floats can reach."""
    return max(fraction(option, tolerance), _LEAST_TOLERANCE)


def finite_number(option: str, value: object, *, least: float = 0, most: float = math.inf) -> float:
    """Return `value` if it is finite, and from `least` to `most`."""
    with contextlib.suppress(OverflowError):  # An integer may be too large for a float.
        if isinstance(value, Real) and math.isfinite(value) and least <= float(value) <= most:
            return float(value)
    span = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
    raise OptionError(f"{flag(option)} must be a number {span}, not {value!r}.")


def distance_limit(option: str, value: object) -> float:
    """Return `value` if it is a number that is not negative. It may be infinite."""
    is_infinite = isinstance(value, float) and value == math.inf
    return math.inf if is_infinite else finite_number(option, value)


def boolean(option: str, value: object) -> bool:
    """Return `value` as True or False. Refuse what only Python takes for true, such as "false"."""
    if not isinstance(value, Hashable) or value not in {True, False, None}:
        raise OptionError(f"{flag(option)} must be True or False, not {value!r}.")
    return bool(value)
