"""The code of an expression whose value is a scalar or a tuple."""

import math
from collections.abc import Callable

from longtail.graph.flash import ir, walking
from longtail.graph.flash.compiler.codegen import comparisons, elements, folds, lists, marks, sweeps
from longtail.graph.flash.compiler.codegen.writer import Dispatch, KernelWriter, Value, null_of
from longtail.graph.flash.links import Word
from longtail.graph.flash.runtime.mailboxes import offset_of
from longtail.graph.flash.runtime.words import MATHEMATICS
from longtail.graph.flash.types import EDGE, FLOAT, INT, VERTEX, ListOf, Type, fields_of

_EXACT = {"+": "plus", "-": "minus", "*": "times"}
_TESTS = ("<", "<=", "==", "not", "and", "or", "is_null", "any", "contain", "marked")


def value(out: KernelWriter, node: ir.Expression) -> Value:
    """The dispatch on the kind of an expression. It writes what is needed, and returns the code."""
    match node:
        case ir.Literal(kind, None):
            return Value(null_of(kind))
        case ir.Literal(kind, number) if number is not None:
            return Value((_literal(kind, number),), is_sure=True)
        case ir.Constant(kind):
            return Value(out.words(node, kind))
        case ir.Me(kind):
            return out.at_row(kind, "row")
        case ir.Get(_, place):
            return variable(out, place)
        case ir.Read():
            return _read(out, node)
        case ir.Incoming(kind, mailbox, fold) if fold:
            return Value(out.in_heap(kind, f"entry + {offset_of(mailbox, fold)}"))
        case ir.Let():
            lists.bind_let(out, node)
            return value(out, node.body)
        case ir.Call(_, name) if name in _TESTS:
            return Value((f"one_if({truth(out, node)})",), is_sure=True)
        case ir.Call():
            return _call(out, node)
    raise AssertionError(node)


def variable(out: KernelWriter, place: ir.Place, *, is_written: bool = False) -> Value:
    """The cells of a place. A list variable keeps its room from row to row."""
    if isinstance(place, ir.Column):
        return Value(tuple(f"{array}[row]" for array in out.column(place)))
    if isinstance(place, ir.Set):
        return Value((out.cell("words", Word(place, 1), INT, is_written=False),), is_sure=True)
    if not isinstance(place, ir.Variable):
        return Value(out.words(place, place.type, is_written=is_written))
    if place not in out.bound:
        is_list = isinstance(place.type, ListOf)
        names = (
            out.registers(place.type)[1]
            if is_list
            else [out.fresh("v") for _ in fields_of(place.type)]
        )
        out.bound[place] = Value(tuple(names))
    found = out.bound[place]
    if not found.words and found.via:
        direction, at = found.via
        return out.at_row(place.type, f"{out.array('ints', 'edges', direction)}[{at}]")
    return found


def truth(out: KernelWriter, node: ir.Expression) -> str:
    """The code of a condition. Null is false."""
    if isinstance(node, ir.Literal):
        return str(bool(node.value))
    if not (isinstance(node, ir.Call) and node.name in _TESTS):
        return f"({value(out, node).word} > 0)"
    first, last = node.arguments[0], node.arguments[-1]
    match node.name:
        case "not":
            return f"(not {truth(out, first)})"
        case "and" | "or":
            return _short_circuit(out, node.name, first, last)
        case "is_null" if isinstance(first.type, ListOf):
            return lists.is_null(out, first)
        case "is_null":
            return comparisons.is_null(out.hold_value(first), first.type)
        case "any":
            return elements.has(out, first, lambda _: "True")
        case "contain":
            return elements.contains(out, first, out.hold_value(last))
        case "marked":
            return marks.is_marked(out, value(out, first), out.hold_value(last))
    left, right = out.hold_value(first), out.hold_value(last)
    if node.name == "==":
        return comparisons.is_equal(left, right, first.type)
    if len(left.words) > 1:
        less = (
            comparisons.is_before(left, right, first.type)
            if node.name == "<"
            else f"(not {comparisons.is_before(right, left, first.type)})"
        )
        left_null, right_null = (comparisons.is_null(side, first.type) for side in (left, right))
        return f"({less} & (not {left_null}) & (not {right_null}))"
    less = f"({left.word} {node.name} {right.word})"
    return less if left.is_sure or first.type == FLOAT else f"({less} & ({left.word} != NULL))"


def _literal(kind: Type, number: float) -> str:
    if kind != FLOAT:
        return f"({int(number)})" if number < 0 else str(int(number))
    return f"({float(number)!r})".replace("inf", "INFINITY") if not math.isnan(number) else "NAN"


def _read(out: KernelWriter, node: ir.Read) -> Value:
    """An attribute of a vertex or an edge, which is null if that is null."""
    column, owner = node.column, node.owner
    edge = out.bound.get(owner.place) if isinstance(owner, ir.Get) else None
    if edge and edge.via and not edge.words and out.is_fixed(column):
        direction, at = edge.via
        return Value((f"{out.aligned(direction, column)}[{at}]",))
    exists, row = out.row_of(value(out, owner), column.domain)
    return comparisons.guard(
        exists, Value(tuple(f"{array}[{row}]" for array in out.column(column))), node.type
    )


def _short_circuit(out: KernelWriter, word: str, first: ir.Expression, last: ir.Expression) -> str:
    """`and` or `or`. Lines that the right side needs run only if it is reached."""
    left = truth(out, first)
    with out.aside() as lines:
        right = truth(out, last)
    if word == "and" and "True" in (left, right) and not lines:
        return right if left == "True" else left
    if not lines:
        return f"({left} {word} {right})"
    result = out.temporary(left)
    with out.block(f"if {result}" if word == "and" else f"if not {result}"):
        out.write([*lines, f"{result} = {right}"])
    return result


def _choice(out: KernelWriter, node: ir.Call) -> Value:
    condition, *branches = node.arguments
    results = tuple(out.fresh() for _ in fields_of(node.type))
    for header, branch in zip((f"if ({truth(out, condition)})", "else"), branches, strict=True):
        with out.block(header):
            out.assign(results, value(out, branch).words)
    return Value(results)


def _call(out: KernelWriter, node: ir.Call) -> Value:
    name, first = node.name, node.arguments[0]
    special: dict[str, Callable[[KernelWriter, ir.Call], Value]] = {
        "choice": _choice,
        "element": elements.element,
        "only": elements.only,
        "random": _random,
        "low_value": _low_value,
        "has_senders": sweeps.has_senders,
        **dict.fromkeys(ir.FOLDS, folds.fold_list),
    }
    if name in special:
        return special[name](out, node)
    if name == "rows":
        return Value(out.words(ir.Every(fields_of(first.type)[0]), INT), is_sure=True)
    if name == "field":
        index = int(value(out, node.arguments[1]).word)
        whole = value(out, first)
        return (whole.parts[index] if whole.parts else None) or Value((whole.words[index],))
    operands = [out.hold_value(each) for each in node.arguments]
    words = [word for operand in operands for word in operand.words]
    if name == "tuple" and len(words) == len(operands):
        parts = (each._replace(via=None) if each.row else None for each in operands)
        return Value(tuple(words), parts=tuple(parts))
    if name in ("tuple", "same"):
        return Value(tuple(words), is_sure=name == "same" and operands[0].is_sure)
    return Value((_operation(out, node, words, operands[0]),))


def _operation(out: KernelWriter, node: ir.Call, words: list[str], first: Value) -> str:
    """The code of an operation on scalars, which gives null if an operand is null."""
    name, a, b = node.name, words[0], words[-1]
    if name in MATHEMATICS:
        code = f"float({name}({', '.join(words)}))"
        return f"({code} if {a} == {a} and {b} == {b} else NAN)" if name == "power" else code
    match name:
        case "+" | "-" | "*" if node.type == INT:
            return f"{_EXACT[name]}({a}, {b}, {out.overflow(node.at)})"
        case "+" | "-" | "*":
            return f"({a} {name} {b})"
        case "/":
            return f"divided({a}, {b})"
        case "%" if node.type == FLOAT:
            return f"({a} % {b} if {b} != 0 else NAN)"
        case "%" | "div":
            sign = "%" if name == "%" else "//"
            return f"({a} {sign} {b} if {a} != NULL and {b} != NULL and {b} != 0 else NULL)"
        case "&" | "|" | "^":
            return f"({a} {name} {b} if {a} >= 0 and {b} >= 0 else NULL)"
        case "shift":
            return f"shifted({a}, {b})"
        case "bits":
            return f"(ones_in({a}) if {a} >= 0 else NULL)"
        case "abs":
            return f"abs({a})"
        case "float":
            return f"to_float({a})"
        case "int":
            return f"to_int({a}, {out.fault(node.at, 'this is too large for a whole number.')})"
        case "mixed":
            return f"mixed({a}, {b})"
        case "key":
            return f"({out.array('longs', 'keys')}[{a}] if {a} >= 0 else NULL)"
        case "vertex":
            found = out.temporary(f"position_of({out.array('longs', 'keys')}, {a})")
            if node.at:
                out.check(
                    f"({found} >= 0 or {a} == NULL)", node.at, "the graph has no such vertex."
                )
            return found
        case "vertex_at":
            return f"({a} if 0 <= {a} < {out.words(ir.Every(VERTEX), INT)[0]} else NULL)"
    raise AssertionError(node)


def _random(out: KernelWriter, node: ir.Call) -> Value:
    """Advance a random state, and make a float below 1 from the top 53 of its 63 bits."""
    state = variable(out, walking.place_read(node.arguments[0]), is_written=True).word
    out.line(f"{state} = mixed({state}, 0)")
    return Value((out.temporary(f"({state} >> 10) * {2.0**-53!r}"),), is_sure=True)


def _low_value(out: KernelWriter, node: ir.Call) -> Value:
    """A value among the lowest few of a set, by which priority order picks the next senders."""
    rows, read, sign = node.arguments
    (handle,), (array,) = (
        out.words(walking.place_read(rows), INT),
        out.column(walking.place_read(read)),
    )
    (edges,), (vertices,) = (out.words(ir.Every(domain), INT) for domain in (EDGE, VERTEX))
    settings = f"{value(out, sign).word}, {edges} // ({vertices} + 1)"
    return Value((f"{array}[low_value(heap, {handle}, {array}, {settings})]",))


DISPATCH = Dispatch(value, truth)
