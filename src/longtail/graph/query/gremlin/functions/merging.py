"""The functions of `mergeV` and `mergeE`, which check, take apart and seek their maps."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from longtail.graph.query import plan
from longtail.graph.query.access.view import ID
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.execute import mistyped
from longtail.graph.query.gremlin.functions.containers import gremlin, items_of
from longtail.graph.query.gremlin.functions.elements import as_id
from longtail.graph.query.gremlin.parser import EnumName
from longtail.graph.query.plan import Expression, Literal, Variable, call
from longtail.graph.query.values.batches import RowBatch
from longtail.graph.query.values.columns import Broadcast
from longtail.graph.query.values.objects import (
    Edge,
    EvaluationError,
    Token,
    Vertex,
    describe,
    key_of,
)

NEEDS_MULTILABEL = "is not supported, unless the traversal starts with g.with('multilabel')."
#: Each end of an edge, and the option that may stand for it.
ENDS = {Token.OUT: "outV", Token.IN: "inV"}
Map = dict[Any, Any]


@gremlin("label_list")
def label_list(labels: object) -> list[Any]:
    """Return a label, or a list of them, as a list."""
    found = labels if isinstance(labels, list) else [labels]
    if odd := [e for e in found if type(e) is not str or not e or e.startswith("~")]:
        raise EvaluationError(f"{odd[0]!r} cannot be a label.")
    return found


@gremlin("merge_map")
def checked_map(given: object, step: str, is_update: bool, is_multilabel: bool) -> Map:
    """Check a map that is sought or created, or one that updates a match. Null is an empty one."""
    if not isinstance(given := {} if given is None else given, dict):
        raise EvaluationError(f"{step}() needs a map, not {describe(given)}.")
    is_edge = step == "mergeE"
    tokens = (
        [Token.LABEL] * (not is_edge) if is_update else [Token.ID, Token.LABEL, *[*ENDS] * is_edge]
    )
    for key, value in given.items():
        if key not in tokens and (type(key) is not str or key.startswith("~") or not key):
            raise EvaluationError(f"{step}() cannot take the key {key} here.")
        is_option = isinstance(value, EnumName)
        if (key in tokens and value is None) or (is_option and value != ENDS.get(key)):
            raise EvaluationError(f"{step}() cannot take {value} as its {key}.")
    count = len(set(label_list(given.get(Token.LABEL, []))))
    if is_edge and count > 1:
        raise EvaluationError("an edge has one label.")
    if not is_multilabel and count > (0 if is_update else 1):
        what = "a label for its matches" if is_update else "several labels"
        raise EvaluationError(f"{step}() with {what} {NEEDS_MULTILABEL}")
    return given


@gremlin("merge_union")
def union(sought: Map, extra: Map) -> Map:
    """Return what is to be created: what was sought, and what `onCreate` adds to that."""
    for key in sought.keys() & extra.keys():
        if key_of(sought[key]) != key_of(extra[key]):
            raise EvaluationError(
                f"onCreate cannot give another {key} than the one that is sought."
            )
    return sought | extra


@gremlin("merge_ends")
def _with_ends(context: QueryContext, given: Map, *options: object) -> Map:
    """Put ids for an edge's ends, which may be vertices, or what the options give or describe."""
    ends = {}
    for (token, name), option in zip(ENDS.items(), options, strict=True):
        if isinstance(end := given.get(token), EnumName):
            if isinstance(end := option, dict):
                wanted = checked_map(end, "mergeV", is_update=False, is_multilabel=True)
                end = next(iter(_seek(context, wanted, is_edge=False)), None)
            if end is None:
                raise EvaluationError(f"mergeE() needs an option({name}) that finds a vertex.")
        if end is not None:
            ends[token] = as_id(context, Vertex, end)
    return given | ends


@gremlin("merge_properties")
def _properties(given: Map) -> Map:
    kept = {key: value for key, value in given.items() if not isinstance(key, Token)}
    return kept | ({ID: given[Token.ID]} if Token.ID in given else {})


@gremlin("merge_part")
def _part(given: Map, key: Token) -> object:
    """Return an end, or the list of labels."""
    return _labels(given) if key == Token.LABEL else given.get(key)


def pattern_for(
    element: str, values: Mapping[Any, Expression], labels: Sequence[str], *, is_edge: bool
) -> plan.Match:
    """Return the pattern of the elements with all these labels, and these ids and properties."""
    owners = {Token.ID: element, Token.OUT: f"{element} source", Token.IN: f"{element} target"}
    tests = [call("has_label", Variable(element), Literal([each])) for each in labels]
    for key, value in values.items():
        subject = Variable(owners.get(key, element))
        own = call("id", subject) if key in owners else call("property", subject, Literal(key))
        tests.append(call("=", own, value))
    hop = plan.Hop(owners[Token.OUT], element, owners[Token.IN], "out")
    vertices, hops = ((hop.left, hop.right), (hop,)) if is_edge else ((element,), ())
    return plan.Match(vertices, hops, tuple(tests), frozenset(), keep=frozenset([element]))


@functools.lru_cache(maxsize=64)
def _patterns(
    keys: tuple[Any, ...], labels: tuple[str, ...], *, is_edge: bool
) -> tuple[plan.Match, list[mistyped.Suspect]]:
    """Maps with the same keys share a pattern, so that it is planned once.

    It reads its values from a row. Its comparisons have them as parameters, for `mistyped`.
    """
    run, checked = (
        pattern_for(
            "element", {key: kind(str(at)) for at, key in enumerate(keys)}, labels, is_edge=is_edge
        )
        for kind in (Variable, plan.Parameter)
    )
    return run, mistyped.comparisons_in(plan.Query((checked,), ()))


@gremlin("merge_seek")
def _seek(context: QueryContext, wanted: Map, is_edge: bool) -> list[Any]:
    """Return the elements that a map describes."""
    values = {key: value for key, value in wanted.items() if key != Token.LABEL}
    if Token.ID in values:
        values[Token.ID] = as_id(context, Edge if is_edge else Vertex, values[Token.ID])
    pattern, suspects = _patterns(tuple(values), tuple(_labels(wanted)), is_edge=is_edge)
    numbered = {str(at): each for at, each in enumerate(values.values())}
    mistyped.check_each(suspects, numbered, context.graph.view)
    columns = {name: Broadcast(each, 1) for name, each in numbered.items()}
    found = context.perform((pattern,), RowBatch(1, columns), context)
    return context.expand_weights(found)["element"].values()


def _labels(given: Map) -> list[Any]:
    return items_of(given.get(Token.LABEL, []))
