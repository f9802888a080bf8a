"""The functions that make texts and work on them."""

from collections.abc import Callable
from typing import Any

from longtail.graph.query.evaluate import elements
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.gremlin.functions.containers import Subgraph, gremlin, items_of
from longtail.graph.query.gremlin.functions.elements import label
from longtail.graph.query.values.objects import Edge, Entry, EvaluationError, Path, Vertex, describe

#: For each step: what it does to a text, how many arguments it needs, and the types of all.
TEXT_METHODS: dict[str, tuple[Callable[..., Any], int, tuple[Any, ...]]] = {
    "length": (len, 0, ()),
    "toLower": (str.lower, 0, ()),
    "toUpper": (str.upper, 0, ()),
    "trim": (str.strip, 0, ()),
    "lTrim": (str.lstrip, 0, ()),
    "rTrim": (str.rstrip, 0, ()),
    "substring": (lambda text, start, stop=None: text[start:stop], 1, (int, int)),
    "replace": (
        lambda text, old, new: text if None in (old, new) else text.replace(old, new),
        2,
        (str | None,) * 2,
    ),
    "split": (
        lambda text, cut: list(text) if cut == "" else [*filter(None, text.split(cut))],
        1,
        (str | None,),
    ),
}


def as_text(context: QueryContext, value: Any) -> str:
    """Return a value's text as TinkerPop prints it."""

    def join(items: Any) -> str:
        return ", ".join(as_text(context, each) for each in items)

    match value:
        case Vertex():
            return f"v[{elements.id_of(context, value)}]"
        case Edge():
            one, other = (elements.id_of(context, end) for end in context.graph.ends_of(value))
            return f"e[{elements.id_of(context, value)}][{one}-{label(context, value)}->{other}]"
        case Entry(key, held, None):
            return f"{as_text(context, key)}={as_text(context, held)}"
        case Entry(key, held, owner):
            return f"{'v' * isinstance(owner, Vertex)}p[{key}->{as_text(context, held)}]"
        case Subgraph():
            raise EvaluationError("a subgraph's text is not supported.")
        case dict():
            return f"{{{join(items_of(value))}}}"
        case list() | Path():
            return f"{'path' * isinstance(value, Path)}[{join(items_of(value))}]"
    return (
        "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    )


@gremlin("text")
def _apply_method(
    context: QueryContext, value: object, name: str, is_local: bool, arguments: list[Any]
) -> object:
    """Apply one of `TEXT_METHODS` or `asString`. If `is_local`, to each item of a list."""
    if is_local and isinstance(value, list | Path):
        return [
            _apply_method(context, each, name, is_local=False, arguments=arguments)
            for each in items_of(value)
        ]
    if name == "asString" and value is not None:
        return as_text(context, value)
    if name == "asString" or not isinstance(value, str | None):
        raise EvaluationError(f"{name}() needs a text, not {describe(value)}.")
    if name == "replace" and value:
        context.check_size(len(value) * len(arguments[1] or ""))
    return None if value is None else TEXT_METHODS[name][0](value, *arguments)


@gremlin("concat")
def _concat(context: QueryContext, *texts: str | None) -> str | None:
    context.spend(sum(len(each or "") for each in texts))
    return None if {*texts} == {None} else "".join(filter(None, texts))


@gremlin("conjoin")
def _conjoin(context: QueryContext, items: object, separator: str) -> str:
    if not isinstance(items, list | Path):
        raise EvaluationError(f"conjoin() needs a list, not {describe(items)}.")
    return separator.join(as_text(context, each) for each in items_of(items) if each is not None)


@gremlin("reverse")
def _reverse(value: object) -> object:
    if isinstance(value, str):
        return value[::-1]
    return items_of(value)[::-1] if isinstance(value, list | Path) else value


@gremlin("format")
def _format(context: QueryContext, *parts: Any) -> str:
    context.spend(len(text := "".join(as_text(context, each) for each in parts)))
    return text
