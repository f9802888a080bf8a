"""Running the FLASH programs in the folder `flash`."""

from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from longtail.errors import OptionError
from longtail.graph.keywords import RunKeywords

if TYPE_CHECKING:
    from longtail.graph.graph import Graph

#: A parameter's annotation holds its help, which the command line shows.
Source = Annotated[int | str, "The id of the vertex to start from."]
Weight = Annotated[str | None, "The edge property of weights. With None, every edge weighs 1."]
Seed = Annotated[int, "The same seed gives the same result."]


def text_of(name: str) -> str:
    return Path(__file__).parent.joinpath("flash", f"{name}.flash").read_text("utf-8")


def run(
    name: str, graph: "Graph", options: RunKeywords, weight: str | None = None, **parameters: Any
) -> Any:
    """A program sees no property but the weight, so that none clashes with a name of its own."""
    return checked(graph).with_weight(weight).run(text_of(name), parameters, **options)


def checked(graph: "Graph") -> "Graph":
    from longtail.graph.graph import Graph

    if not isinstance(graph, Graph):
        raise OptionError(f"Algorithms take an lt.Graph, not {type(graph).__name__}.")
    return graph


def vertex(given: Any) -> Any:
    if isinstance(given, bool) or not isinstance(given, str | Real):
        raise OptionError(f"A vertex is named by its id, a whole number or a text, not {given!r}.")
    return given
