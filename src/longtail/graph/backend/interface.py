"""What NetworkX asks of a backend. Each function in `info` is an attribute of this module."""

import functools
import inspect
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

import networkx as nx

from longtail.errors import LongtailError
from longtail.graph.backend import info
from longtail.graph.backend.refusals import Degenerate, original

if TYPE_CHECKING:
    from longtail.graph.backend.conversion import Converted

_FAMILY_OF = {name: family for family, names in info.FAMILIES.items() for name in names}
#: Before 3.6, some functions had other parameters or scaled their results otherwise.
_IS_OLD_NETWORKX = [*map(int, re.findall(r"\d+", nx.__version__))] < [3, 6]
#: A subclass that replaces one of these may show other edges than it stores.
_READERS = ("__getitem__", "__iter__", "adjacency", "neighbors")
#: With any of these, NetworkX looks at only a part of the graph.
_NARROWING = ("cutoff", "ebunch", "nbunch", "nodes", "u", "v")
#: In seconds: loading Longtail, any one call, and converting an edge.
_LOADING, _CALL, _CONVERTING = 0.5, 0.003, 0.5e-6
#: In a graph's cache, the seconds that NetworkX has spent on calls that we could have run.
_FORGONE = "longtail: seconds forgone"


class LazyGraph:
    """What NetworkX keeps in a graph's cache, until a method changes that graph."""

    __networkx_backend__ = "longtail"

    def __init__(self, source: Any) -> None:
        self.source = source
        self.kept: Converted | None = None

    def convert(self) -> "Converted":
        """Return the graph as arrays. A view's are not kept, as it never hears of a change."""
        from longtail.graph.backend.conversion import Converted

        if _is_view(self.source):
            return Converted(self.source)
        if self.kept is None or self.kept.is_stale:
            self.kept = Converted(self.source)
        return self.kept

    # NetworkX's tests read the converted graph as a graph, if a function may change its input.
    def __getattr__(self, name: str) -> Any:
        return getattr(self.source, name)

    def __iter__(self) -> Iterator[Any]:
        yield from self.source

    def __reduce__(self) -> tuple[Any, ...]:
        """Become None in a pickle or a deep copy, which NetworkX takes for an empty cache."""
        return type(None), ()


def _is_view(graph: Any) -> bool:
    return hasattr(graph, "_graph")


def _cached(graph: Any) -> LazyGraph | None:
    cache = getattr(graph, "__networkx_cache__", None) or {}
    found = cache.get("backends", {}).get("longtail", {}).values()
    return next((each for each in found if isinstance(each, LazyGraph)), None)


def convert_from_nx(graph: Any, *_: Any, **_attributes: Any) -> LazyGraph:
    """Return one object for all of a graph's attributes, which functions read as they need them."""
    return (nx.config.cache_converted_graphs and _cached(graph)) or LazyGraph(graph)


def convert_to_nx(result: Any, *, name: str | None = None) -> Any:
    """Return a result as NetworkX would give it, which all of ours already are."""
    return result.source if isinstance(result, LazyGraph) else result


def _graph_in(args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    return convert_to_nx(args[0] if args else kwargs.get("G", kwargs.get("flowG")))


def can_run(name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool | str:
    """Return True, or why not. A function may yet decline its other arguments, at no cost."""
    if _IS_OLD_NETWORKX:
        return "Longtail needs NetworkX 3.6 or later"
    kind = type(_graph_in(args, kwargs))
    if not issubclass(kind, nx.Graph) or any(
        getattr(kind, each) not in (getattr(nx.Graph, each), getattr(nx.DiGraph, each))
        for each in _READERS
    ):
        return "the graph's class has its own way to list neighbours"
    return True


def should_run(name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool | str:
    """Return True if we expect to be quicker, with loading and converting counted, or why not.

    Calls that are each too quick to pay for a conversion add up, until together they would have.
    """
    graph = _graph_in(args, kwargs)
    if not (microseconds := info.FAMILIES[_FAMILY_OF[name]][name]):
        return "NetworkX is usually quicker"
    given = dict(zip(_parameters(name), args, strict=False)) | dict(kwargs)
    if any(given.get(each) is not None for each in _NARROWING):
        return "NetworkX needs only a part of the graph"
    if given.get("usebounds") and name != "diameter":
        return "NetworkX's bounds need only a few searches"
    if name == "simple_cycles" and given.get("length_bound") is None:
        return "there may be too many to list at once"
    edges = sum(map(len, graph._adj.values())) / (1 if graph.is_directed() else 2)
    starts = given["k"] if isinstance(given.get("k"), int) else len(graph)
    saving = 1e-6 * microseconds * edges * (starts if name in info.FROM_EVERY_NODE else 1) - _CALL
    if saving <= 0:
        return "the graph is small"
    cost = _CONVERTING * edges
    if name in info.WITH_SEVERAL_ANSWERS:
        # The same call must give the same answer each time, so what went before cannot count.
        return saving > cost + _LOADING or "converting would take longer"
    cache = getattr(graph, "__networkx_cache__", None)
    if cache is not None and nx.config.cache_converted_graphs and not _is_view(graph):
        if (cached := _cached(graph)) and cached.kept and cached.kept.has_edges_ready:
            return True
        saving = cache[_FORGONE] = cache.get(_FORGONE, 0) + saving
    cost += _LOADING * ("longtail.graph.graph" not in sys.modules)
    return saving > cost or "converting would take longer"


@functools.cache
def _parameters(name: str) -> list[str]:
    return list(inspect.signature(original(name)).parameters)


@functools.cache
def _implementation(name: str) -> tuple[Callable[..., Any], inspect.Signature]:
    function = getattr(import_module(f"{__package__}.{_FAMILY_OF[name]}"), name)
    return function, inspect.signature(function)


def _call(name: str, graph: LazyGraph, /, *args: Any, **kwargs: Any) -> Any:
    """Run one of our functions. NetworkX has put in the defaults of its arguments."""
    function, signature = _implementation(name)
    try:
        signature.bind(graph, *args, **kwargs)
    except TypeError as error:
        raise NotImplementedError(f"Longtail does not take these arguments: {error}.") from None
    has_iterator = any(isinstance(each, Iterator) for each in args)
    args = tuple(list(each) if isinstance(each, Iterator) else each for each in args)
    try:
        return function(graph.convert(), *args, **kwargs)
    except Degenerate:
        pass
    except (LongtailError, NotImplementedError) as error:
        if not has_iterator:  # NetworkX would otherwise try again with one that is used up.
            raise NotImplementedError(str(error)) from None
    return original(name)(graph.source, *args, **kwargs)


def __getattr__(name: str) -> Callable[..., Any]:
    if name not in _FAMILY_OF:
        raise AttributeError(name)
    return functools.partial(_call, name)


def on_start_tests(items: Sequence[Any]) -> None:
    """Mark the tests of NetworkX's own suite that we set aside."""
    from longtail.graph.backend.set_aside import mark

    mark(items)
