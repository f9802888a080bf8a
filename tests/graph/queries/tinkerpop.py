"""A runner for TinkerPop's Gherkin suite: `python -m tests.graph.queries.tinkerpop FOLDER`.

Where a scenario expects an error, any that is no refusal passes: the wording is Longtail's own.
A refusal passes only if the scenario expects one.
Those that ask for the order in which edges were added are compared without order.
"""

import base64
import copy
import datetime
import functools
import json
import math
import re
import sys
import uuid
from pathlib import Path

import longtail as lt
from longtail.graph.query.values.objects import Token
from tests.graph.queries import gherkin
from tests.graph.queries.opencypher import outcomes, report

_FILES = {"modern": "tinkerpop-modern.xml", "grateful": "grateful-dead.xml"}
_LEFT_OUT = re.compile(
    r"with(out)?Strategies|\bc\[|\.(io|call|withComputer)\(|@MultiProperties|@MetaProperties"
    r"|@GraphComputerOnly|\.(pageRank|peerPressure|connectedComponent|shortestPath)\("
    r"|an unsupported test|the (crew|sink|zoo|classic) graph"
)


def counted(folder):
    """The scenarios that need no lambda, strategy, I/O, service, computer or multi-property."""
    return [
        each for each in gherkin.scenarios(folder / "features") if not _LEFT_OUT.search(str(each))
    ]


_read = functools.cache(lt.Graph.read)


class Set(list):
    pass


class Map(list):
    """Pairs."""


class Values:
    """The suite's notation, as the values that Longtail takes and gives."""

    def __init__(self, graph):
        self._graph = graph

    def _ids(self, query, **parameters):
        return self._graph.cypher(query, parameters)["id"].to_pylist()

    def read(self, text):
        if isinstance(text, dict):
            return Map((self.read(key), self.read(value)) for key, value in text.items())
        if not isinstance(text, str):
            return list(map(self.read, text)) if isinstance(text, list) else text
        if text in ("null", "true", "false"):
            return json.loads(text)
        found = re.fullmatch(r"(\w+)\[(.*)\](?:\.(\w+))?", text, re.DOTALL)
        kind, inside, suffix = found.groups() if found else (None, text, None)
        match kind:
            case "d":
                is_whole = re.fullmatch(r"-?\d+", inside) and suffix not in ("f", "d", "m")
                return int(inside) if is_whole else float(inside)
            case "v":
                (own,) = self._ids("MATCH (v {name: $name}) RETURN id(v) AS id", name=inside)[
                    :1
                ] or [inside]
                return str(own) if suffix == "sid" else own
            case "e":
                names = dict(
                    zip("atb", re.fullmatch(r"(.+?)-(.+)->(.+)", inside).groups(), strict=True)
                )
                query = "MATCH ({name: $a})-[e]->({name: $b}) WHERE type(e) = $t RETURN id(e) AS id"
                own = self._ids(query, **names)[0]
                return {"id": own, "sid": str(own)}.get(suffix, ("edge", own))
            case "l" | "p" | "s":
                items = [self.read(each.strip()) for each in _split(inside)]
                return Set(items) if kind == "s" else items
            case "m":
                return self.read(json.loads(inside))
            case "vp" | "prop":
                key, value = re.fullmatch(r"(?:.+?-)?(.+?)(?:->|,)(.*)", inside).groups()
                return Map([(key, self.read(value))])
            case "t" | "D":
                return Token({"from": "OUT", "to": "IN"}.get(inside, inside))
            case "dt":
                return datetime.datetime.fromisoformat(inside)
            case "dur":
                seconds, nanos, *sign = map(json.loads, inside.split(","))
                return datetime.timedelta(0, seconds, nanos / 1000) * (-1 if sign == [False] else 1)
            case "uuid":
                return uuid.UUID(inside)
            case "bin":
                return base64.b64decode(inside)
            case "M":
                return _Written(f"Merge.{inside}")
        return inside if kind in ("str", "char") else text


class _Written(str):
    """Text of Gremlin, which no parameter can hold."""


def _split(text):
    parts, depth = [""], 0
    for letter in text:
        depth += (letter in "[{") - (letter in "]}")
        parts += [""] if letter == "," and not depth else []
        parts[-1] += "" if letter == "," and not depth else letter
    return parts if text else []


def _given(value):
    if isinstance(value, Map):
        return {_given(key): _given(each) for key, each in value}
    if isinstance(value, list):
        return (set if isinstance(value, Set) else list)(map(_given, value))
    return value[1] if isinstance(value, tuple) else value


def _written(value):
    if isinstance(value, dict):
        return (
            "["
            + (",".join(f"({_written(k)}):{_written(v)}" for k, v in value.items()) or ":")
            + "]"
        )
    if isinstance(value, list | set):
        return ("{%s}" if isinstance(value, set) else "[%s]") % ",".join(map(_written, value))
    return str(value) if isinstance(value, Token | _Written) else json.dumps(value)


def _pairs(found):
    """Of a struct, a map, an entry, or a list of entries."""
    if isinstance(found, dict):
        is_entry = found.keys() == {"key", "value"}
        return [(found["key"], found["value"])] if is_entry else list(found.items())
    if isinstance(found, list) and all(isinstance(each, tuple | dict) for each in found):
        return [
            pair for each in found for pair in ([each] if isinstance(each, tuple) else _pairs(each))
        ]
    return None


def fits(expected, found):
    if isinstance(expected, Map):
        if (pairs := _pairs(found)) is None:
            return False
        known = ([list(pair) for pair in some if pair[1] is not None] for some in (expected, pairs))
        return gherkin.pair_off(*known, fits)
    if isinstance(expected, list):
        compare = gherkin.pair_off if isinstance(expected, Set) else gherkin.in_order
        return isinstance(found, list) and compare(expected, found, fits)
    if isinstance(expected, tuple):
        return isinstance(found, dict) and "source" in found and found["id"] == expected[1]
    if {type(expected), type(found)} <= {int, float} and float in (type(expected), type(found)):
        return math.isclose(expected, found, rel_tol=1e-7) or (
            expected != expected and found != found
        )
    return (str(expected) if isinstance(expected, Token) else expected) == found and (
        isinstance(expected, bool) == isinstance(found, bool)
    )


def _results(table):
    return table["value"].to_pylist() if table.column_names == ["value"] else table.to_pylist()


def _tree(values, lines):
    branches = Map()
    for at, line in enumerate(lines):
        if line.startswith("|--"):
            below = [each[3:] for each in lines[at + 1 :]]
            size = next((n for n, each in enumerate(lines[at + 1 :]) if each[0] == "|"), len(below))
            branches.append((values.read(line[3:]), _tree(values, below[:size])))
    return branches


def _check(words, text, table, found, values):
    expected = [values.read(row[0]) for row in table[1:]]
    if count := re.search(r"a count of (\d+)", words):
        assert len(found) == int(count[1]), found
    elif "tree" in words:
        assert fits(_tree(values, text.split("\n") if text else []), found[0]), found
    elif "subgraph" in words:
        assert gherkin.pair_off(expected, found[0][table[0][0]], fits), found
    elif words.endswith(" of"):
        assert all(any(fits(item, each) for item in expected) for each in found), found
    else:
        compare = gherkin.in_order if words.endswith(" ordered") else gherkin.pair_off
        assert compare(expected, found, fits), found


def run(scenario, folder, **options):
    """Raises the traversal's error, or an `AssertionError` if an answer is wrong."""
    graph, parameters, start = lt.Graph(directed=True), {}, "g"
    if "@MultiLabel" in scenario.tags or "@MultiLabelDefault" in scenario.tags:
        start += '.with("multilabel")'
        start += '.with("singlelabel")' * ("@MultiLabelDefault" not in scenario.tags)

    def ask(text, **options):
        for name, value in parameters.items():
            if "Merge." in str(value):
                text = re.sub(rf"\b{name}\b", _written(value), text)
        plain = {name: value for name, value in parameters.items() if "Merge." not in str(value)}
        return _results(graph.gremlin(text, plain, **options))

    for words, text, table in scenario.lines:
        quoted = [json.loads(each) for each in re.findall(r'"(?:[^"\\]|\\.)*"', words)]
        if named := re.fullmatch(r"the (modern|grateful) graph", words):
            graph = copy.copy(_read(folder / "graphs" / _FILES[named[1]]))
        elif words.startswith("the graph initializer"):
            graph.gremlin(start + text.strip()[1:])
        elif words.startswith("using the parameter"):
            parameters[words.split()[3]] = _given(Values(graph).read(quoted[0]))
        elif words.startswith("using the side effect"):
            value = _written(_given(Values(graph).read(quoted[0])))
            start += f'.withSideEffect("{words.split()[4]}", {value})'
        elif words.startswith("the traversal of"):
            found, error = [], None
            try:
                found = ask(start + text.strip()[1:], **options)
            except lt.ProgramError as raised:
                error = raised
        elif "will raise an error" in words:
            assert error, found
            if "not supported" in error.message and "not supported" not in words:
                raise error
        elif words.startswith("iterated"):
            is_next = words == "iterated next" and "tree" not in str(scenario.lines[-1])
            found = (
                (found[0] if isinstance(found[0], list) else found[:1])
                if is_next and found
                else found
            )
        elif words.startswith(("the result", "the graph should")) and error:
            raise error
        elif words.startswith("the result"):
            if "@InsertionOrderingRequired" in scenario.tags:
                words = words.replace(" ordered", " unordered")
            _check(words, text, table, found, Values(graph))
        elif words.startswith("the graph should return"):
            assert len(ask(quoted[0])) == int(words.split()[4]), words
        else:
            assert words == "the empty graph", words


if __name__ == "__main__":
    suite = Path(sys.argv[1])
    report(*outcomes(lambda each: run(each, suite), counted(suite)))
