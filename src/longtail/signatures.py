"""How public functions look to `help()` and to a type checker. This imports no data library."""

import functools
import inspect
import os
import re
import textwrap
from collections.abc import Callable, Collection, Mapping
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Concatenate,
    Literal,
    ParamSpec,
    Protocol,
    TypeAlias,
    TypeVar,
    Unpack,
    cast,
    get_args,
    get_origin,
    overload,
)

from longtail.errors import OptionError

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow
    import pyspark.sql
    import typing_extensions

    #: The kind of table in which an object, such as a graph, gives its results.
    Frame = typing_extensions.TypeVar("Frame", covariant=True, default=pyarrow.Table)
else:
    Frame = TypeVar("Frame", covariant=True)

#: All that a job can return: a table like its input, a stream, or nothing if it writes a file.
Result: TypeAlias = (
    "pyarrow.Table | pandas.DataFrame | polars.DataFrame | pyspark.sql.DataFrame"
    " | pyarrow.RecordBatchReader | None"
)
FilePath: TypeAlias = str | os.PathLike[str]
Function = TypeVar("Function", bound=Callable[..., Any])
Rest = ParamSpec("Rest")

#: Keywords that play the same part, here or in NetworkX, mlxtend, scikit-learn and Neo4j.
_SYNONYMS = (
    ("damping", "alpha", "damping_factor", "dampingFactor"),
    ("max_iter", "max_iterations", "iterations", "maxIterations"),
    ("tolerance", "tol"),
    ("source", "sources", "s", "_s", "root", "start", "sourceNode"),
    ("target", "targets", "t", "_t", "targetNode"),
    ("sources", "personalization"),
    ("weight", "distance", "capacity", "attr", "relationshipWeightProperty"),
    ("kind", "node_attributes"),
    ("graph", "G", "flowG"),
    ("seed", "random_state", "randomSeed"),
    ("k", "n"),
    ("max_size", "max_len"),
    ("length_bound", "max_length"),
    ("engine", "threads", "n_jobs", "workers", "memory"),
    ("types", "relationshipTypes"),
    ("labels", "nodeLabels"),
)


# Frames are known by their shapes. To a checker, the class of a library that is not installed, or
# has no types, is `Any`, which every argument would match.
class PandasLike(Protocol):
    """A pandas frame or series."""

    @property
    def iloc(self) -> object: ...


class PolarsLike(Protocol):
    """A Polars frame, lazy frame or series."""

    def gather_every(self, n: int) -> object: ...


class SparkLike(Protocol):
    """A PySpark DataFrame. It seems to have every attribute, so its overload comes first."""

    def createOrReplaceTempView(self, name: str) -> None: ...


class Miner(Protocol[Rest]):
    """A function whose result is like its first argument, unless it is written or streamed."""

    @overload
    def __call__(self, *args: Any, output: FilePath, **options: Any) -> None: ...
    @overload
    def __call__(
        self, *args: Any, stream: Literal[True], **options: Any
    ) -> "pyarrow.RecordBatchReader": ...
    @overload
    def __call__(
        self, source: SparkLike, /, *args: Rest.args, **options: Rest.kwargs
    ) -> "pyspark.sql.DataFrame": ...
    @overload
    def __call__(
        self, source: PandasLike, /, *args: Rest.args, **options: Rest.kwargs
    ) -> "pandas.DataFrame": ...
    @overload
    def __call__(
        self, source: PolarsLike, /, *args: Rest.args, **options: Rest.kwargs
    ) -> "polars.DataFrame": ...
    @overload
    def __call__(
        self, source: object, /, *args: Rest.args, **options: Rest.kwargs
    ) -> "pyarrow.Table": ...
    @overload
    def __call__(self, **options: Any) -> Result: ...


def miner(function: Callable[Concatenate[Any, Rest], Result]) -> Miner[Rest]:
    """Declare a public function that gives a table like its first argument. See `documented`."""
    return cast(Miner[Rest], documented(function))


def documented(function: Function, advice: Mapping[str, str] | None = None) -> Function:
    """Make `help()` show a plain signature and every parameter, and refuse any other keyword.

    A parameter that many functions share is described once, as in `Annotated[int, "What it is."]`:
    in an alias, or in a field of the TypedDict that `**options` unpacks. `advice` says what to do
    instead, by the keywords that users may try.
    """
    signature = inspect.signature(function)
    annotations: dict[str, object] = {}
    for name, parameter in signature.parameters.items():
        if get_origin(parameter.annotation) is Unpack:
            annotations |= get_args(parameter.annotation)[0].__annotations__
        else:
            annotations[name] = parameter.annotation
    text = inspect.getdoc(function) or ""
    lines = [
        textwrap.indent(f"{name}: {get_args(annotation)[1]}", "    ")
        for name, annotation in annotations.items()
        if get_origin(annotation) is Annotated and f"\n    {name}: " not in text
    ]
    function.__doc__ = _with_arguments(text, lines)
    plain = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    function.__signature__ = signature.replace(parameters=plain)  # type: ignore[attr-defined]
    own = [each.name for each in plain if each.kind != each.VAR_KEYWORD]
    own = [name for name in own if name not in ("self", "cls")]
    inner = function.__init__ if isinstance(function, type) else function  # type: ignore[misc]

    @functools.wraps(inner)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        for name in keywords:
            if name not in annotations:
                cure = (advice or {}).get(name)
                raise unknown_keyword(function.__name__, name, own, annotations, cure)
        return inner(*arguments, **keywords)

    if isinstance(function, type):
        function.__init__ = checked  # type: ignore[misc]
        return function
    return cast(Function, checked)


def unknown_keyword(
    owner: str, name: str, own: Collection[str], known: Collection[str], cure: str | None = None
) -> OptionError:
    """Make the error for a keyword that is not `known`. It offers the likeliest, or lists `own`."""
    import difflib

    alike = [each for group in _SYNONYMS if name in group for each in group if each in known]
    if alike or (not cure and (alike := difflib.get_close_matches(name, list(known), cutoff=0.75))):
        cure = f"Did you mean {alike[0]!r}?"
    elif not cure:
        cure = f"Its own are: {', '.join(own) or 'none'}."
    return OptionError(f"{owner} has no option {name!r}. {cure}")


def _with_arguments(docstring: str, lines: list[str]) -> str:
    """Add lines to the section `Args`, which comes before any other."""
    if not lines:
        return docstring
    if own := re.search(r"^Args:(\n    .*)*", docstring, re.MULTILINE):
        at = own.end()
    else:
        following = re.search(r"\n\n\w+:\n", docstring)
        at, lines = following.start() if following else len(docstring), ["\nArgs:", *lines]
    return "\n".join([docstring[:at], *lines]) + docstring[at:]
