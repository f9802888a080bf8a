"""Declaring an algorithm, and running its FLASH program."""

import functools
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, Literal, Protocol, cast, overload

from longtail.errors import InputError, ProgramError, TooLargeError
from longtail.graph.algorithms.arguments import AnyGraph, check_graph
from longtail.graph.flash.keywords import RunKeywords
from longtail.signatures import FilePath, Frame, Rest, Result, documented

if TYPE_CHECKING:
    import pyarrow

    from longtail.graph.graph import Graph

FOLDER = Path(__file__).parent

#: What to do instead, by the keywords that people try on algorithms.
_ADVICE = {
    **{
        name: f"Run it on graph.subgraph({name}=...)."
        for name in ("types", "labels", "where", "vertex_where")
    },
    "directed": "Run it on graph.to_undirected() or graph.to_directed(...).",
    "personalization": "See personalized_pagerank, which takes `sources`.",
}


class Algorithm(Protocol[Rest]):
    """A function that gives its graph's kind of table, unless that is written or streamed."""

    @overload
    def __call__(self, *args: Any, output: FilePath, **options: Any) -> None: ...
    @overload
    def __call__(
        self, *args: Any, stream: Literal[True], **options: Any
    ) -> "pyarrow.RecordBatchReader": ...
    @overload
    def __call__(
        self, graph: "Graph[Frame]", *args: Rest.args, **options: Rest.kwargs
    ) -> Frame: ...


def algorithm(function: Callable[Concatenate[AnyGraph, Rest], Result]) -> Algorithm[Rest]:
    """Declare an algorithm, so that a type checker knows its result and `help()` its parameters."""

    @functools.wraps(function)
    def on_one_version(graph: AnyGraph, *args: Rest.args, **options: Rest.kwargs) -> Result:
        # Another thread may write between an algorithm's checks and its program.
        return function(check_graph(graph)._sibling(graph._state), *args, **options)

    return cast(Algorithm[Rest], documented(on_one_version, _ADVICE))


@functools.cache
def read_program(name: str) -> str:
    """Return the text of a program, whose name is as in "paths/bfs"."""
    return (FOLDER / f"{name}.flash").read_text("utf-8")


def run(
    name: str,
    graph: AnyGraph,
    options: RunKeywords,
    weight: str | None = None,
    /,
    *,
    of_vertices: Mapping[str, str | None] | None = None,
    of_edges: Mapping[str, str | None] | None = None,
    **parameters: Any,
) -> Result:
    """Run a program on a graph.

    It sees only the properties that are named here, so that none clashes with its own attributes.

    Args:
        name: The program's family and file, as in "paths/bfs".
        graph: The user's graph, which is checked here.
        options: The user's keywords for `Graph.run`.
        weight: The edge property that the program sees as `weight`. With None, each edge weighs 1.
        of_vertices: The vertex properties that it sees, as `{the program's name: the user's}`.
        of_edges: Other edge properties that it sees, likewise.
        **parameters: The program's parameters.
    """
    from longtail.graph.flash.translating import OwnProgram

    view = check_graph(graph)._with_only(of_vertices, {"weight": weight, **(of_edges or {})})
    try:
        return cast(Result, view.run(OwnProgram(read_program(name)), parameters, **options))
    except ProgramError as error:  # The user wrote no program, so its line would tell them nothing.
        raise InputError(
            f"A property or an argument does not suit {Path(name).name}: {error.reason}"
        ) from error


@contextmanager
def too_many(things: str, *, cure: str) -> Iterator[None]:
    """Say in an algorithm's own terms that its result outgrew the memory budget."""
    try:
        yield
    except TooLargeError as error:
        raise TooLargeError(
            f"There are too many {things} for the memory budget. {cure}, or raise --memory."
        ) from error
