"""The syntax of a path pattern, as vertices and what links them."""

from dataclasses import dataclass, field
from typing import NamedTuple

from longtail.graph.diagnostics import Diagnostic, Syntax

#: The fewest and the most repetitions. None stands for no limit.
Lengths = tuple[int, int | None]


class PatternPart(NamedTuple):
    """One of the patterns that commas separate."""

    #: The name of its path.
    name: Syntax
    chain: Syntax
    #: `shortestPath` or `allShortestPaths`.
    word: Syntax = None
    #: Such as `SHORTEST 2` or `ANY`.
    selector: Syntax = None


def parts_of(patterns: Syntax) -> list[PatternPart]:
    return [part_of(each) for each in patterns.children]


def part_of(pattern: Syntax) -> PatternPart:
    name, selector, *word, chain = pattern.children
    is_everything = selector and selector.lower().split()[:2] in _NO_SELECTION
    if selector and word:
        raise Diagnostic(selector, f"{word[0]}() cannot have a selector too.")
    return PatternPart(name, chain, word[0] if word else None, None if is_everything else selector)


_NO_SELECTION = (["all"], ["all", "path"], ["all", "paths"])


@dataclass
class Chain:
    """A path pattern without the parentheses that have no quantifier.

    Vertex patterns that touch, as `(a)` and `(b)` do in `(a) ((b)-->(c))`, are one *stop*. Beside
    a quantified group, a stop may have none.
    """

    stops: list[list[Syntax]] = field(default_factory=lambda: [[]])
    #: Between each two stops, an edge or a quantified group.
    links: list[Syntax] = field(default_factory=list)
    #: What the parentheses had: their WHEREs, and names with their first and last stop.
    conditions: list[Syntax] = field(default_factory=list)
    paths: list[tuple[Syntax, int, int]] = field(default_factory=list)

    @classmethod
    def of(cls, node: Syntax) -> "Chain":
        (chain := cls())._add(node)
        return chain

    def _add(self, node: Syntax) -> None:
        for before, part in zip([None, *node.children], node.children, strict=False):
            if part.data == "vertex":
                if before and before.data == "vertex":
                    raise Diagnostic(part, "two vertices need an edge or a comma between them.")
                self.stops[-1].append(part)
            elif part.data == "edge" or part.children[3]:
                self.links.append(part)
                self.stops.append([])
            else:
                name, inner, where, _ = part.children
                first = len(self.links)
                self._add(inner)
                self.conditions += [where] if where else []
                self.paths += [(name, first, len(self.links))] if name else []


def star_lengths(node: Syntax) -> Lengths:
    """Read `*`, `*2` or `*1..3`."""
    least, dots, most = node.children
    if not dots:
        return (1, None) if least is None else (_number(least), _number(least))
    return 1 if least is None else _number(least), most and _number(most)


def quantifier_lengths(node: Syntax) -> Lengths:
    """Read `+`, `*`, `{2}` or `{1,3}`."""
    least, *rest = node.children
    if not rest and least in ("+", "*"):
        return int(least == "+"), None
    most = rest[1] if rest else least
    lengths = _number(least or "0"), most and _number(most)
    if lengths[1] is not None and lengths[1] < max(lengths[0], 1):
        raise Diagnostic(node, "a quantifier's upper bound must be at least 1, and its lower one.")
    return lengths


def _number(digits: str) -> int:
    """A number cut to 17 digits fits in 64 bits, and is still longer than any path."""
    return int(digits.lstrip("0")[:17] or "0")
