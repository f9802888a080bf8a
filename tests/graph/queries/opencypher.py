"""A runner for the openCypher TCK: `python -m tests.graph.queries.opencypher FOLDER`."""

import ast
import inspect
import re
import sys
from collections import Counter
from pathlib import Path

import lark

import longtail as lt
from longtail.graph.query.procedures import registry
from longtail.graph.query.values.temporal.arrays import has_temporal, values_of
from longtail.graph.query.values.temporal.types import TEMPORAL
from tests.graph.queries import gherkin

_VALUES = lark.Lark(
    r"""
    ?start: WORD -> word | TEXT -> text | vertex | edge | map
        | "[" (start ("," start)*)? "]" -> list
        | "<" vertex (ARROW edge ARROW vertex)* ">" -> path
    vertex: "(" labels [map] ")"
    edge: "[" ":" WORD [map] "]"
    labels: (":" WORD)*
    map: "{" (WORD ":" start ("," WORD ":" start)*)? "}"
    ARROW: /<?->?/
    WORD: /-?[\w.]+([-+]\d+)?|`[^`]*`/
    TEXT: /'([^'\\]|\\.)*'/s
    %ignore /\s+/
    """,
    parser="lalr",
)
_WORDS = {"null": None, "true": True, "false": False}
_TYPES = {"BOOLEAN": bool, "INTEGER": int, "FLOAT": float, "NUMBER": int | float, "STRING": str}
_TYPES |= {"LIST": list, "MAP": dict, "ANY": object}
#: The procedures of the last scenario, which the next must not find.
_REGISTERED = []
_POSITIONAL = inspect.Parameter.POSITIONAL_ONLY


def value_of(text):
    return _value(_VALUES.parse(text))


def _value(tree):
    """Vertices, edges and paths are tuples that start with their kind."""
    parts = tree.children if tree else []
    match tree.data if tree else "map":
        case "word" if parts[0] in _WORDS:
            return _WORDS[parts[0]]
        case "word":
            return (int if re.fullmatch(r"-?\d+", parts[0]) else float)(parts[0])
        case "text":
            return ast.literal_eval(parts[0].replace("\n", "\\n"))
        case "list":
            return list(map(_value, parts))
        case "map":
            return {k.strip("`"): _value(v) for k, v in zip(parts[::2], parts[1::2], strict=True)}
        case "vertex":
            return "vertex", set(parts[0].children), _value(parts[1])
        case "edge":
            return "edge", str(parts[0]), _value(parts[1])
    return "path", [*map(_value, parts[::4])], [*map(_value, parts[2::4])], parts[3::4]


class Comparer:
    """A struct has no way to leave a key out, and a column of both kinds of number holds floats."""

    def __init__(self, has_floats, ignores_order):
        self._has_floats = has_floats
        self._lists = gherkin.pair_off if ignores_order else gherkin.in_order

    def fits(self, expected, found):
        match expected, found:
            case ("vertex", labels, properties), {"labels": own}:
                return labels == set(own) and self.fits(properties, found.get("properties", {}))
            case ("edge", label, properties), {"type": own}:
                return label == own and self.fits(properties, found.get("properties", {}))
            case ("path", vertices, edges, arrows), {"vertices": own, "edges": hops}:
                sources = [
                    own[at + (arrow == "-")]["id"] for at, arrow in enumerate(arrows[: len(hops)])
                ]
                is_along = sources == [hop["source"] for hop in hops]
                return is_along and gherkin.in_order([*vertices, *edges], own + hops, self.fits)
            case dict(), dict() | []:
                found = dict(found)
                keys = expected.keys() | found.keys()
                return all(self.fits(expected.get(key), found.get(key)) for key in keys)
            case list(), list():
                return self._lists(expected, found, self.fits)
        is_alike = type(expected) is type(found) or (
            self._has_floats and (type(expected), type(found)) == (int, float)
        )
        return is_alike and (expected == found or (expected != expected and found != found))


def _shown(column):
    """A column's values as the suite writes them, which is temporal ones as text."""

    def show(value):
        if isinstance(value, dict):
            return {key: show(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(show, value))
        return str(value) if isinstance(value, TEMPORAL) else value

    read = values_of if has_temporal(column.type) else lambda chunk: chunk.to_pylist()
    return [show(each) for chunk in column.chunks for each in read(chunk)]


def _known(element):
    return sorted(pair for pair in element.get("properties", {}).items() if pair[1] is not None)


def _state(graph, by_content):
    """The sets whose changes the suite counts. An edge is known by its ends, or content too."""
    vertices = _shown(graph.cypher("MATCH (n) RETURN n")["n"])
    edges = _shown(graph.cypher("MATCH ()-[r]->() RETURN r")["r"])
    named = [(each["id"], each) for each in vertices]
    named += [
        ((each["source"], each["type"], each["target"], by_content and str(_known(each))), each)
        for each in edges
    ]
    return {
        "nodes": Counter(name for name, _ in named[: len(vertices)]),
        "relationships": Counter(name for name, _ in named[len(vertices) :]),
        "labels": Counter({label for each in vertices for label in each["labels"]}),
        "properties": Counter(
            (name, key, repr(float(value) if type(value) is int else value))
            for name, each in named
            for key, value in _known(each)
        ),
    }


def _changes(before, after):
    counts = {f"+{kind}": (after[kind] - before[kind]).total() for kind in before}
    counts |= {f"-{kind}": (before[kind] - after[kind]).total() for kind in before}
    return {name: count for name, count in counts.items() if count}


def _check_table(words, table, result):
    titles, *rows = table or [result.column_names]
    assert sorted(titles) == sorted(result.column_names), result.column_names
    found = list(zip(*(_shown(result[title]) for title in titles), strict=True))
    comparer = Comparer(bool(re.search(r"\d\.\d|NaN", str(rows))), "ignoring" in words)
    compare = gherkin.in_order if ", in order" in words else gherkin.pair_off
    expected = [[*map(value_of, row)] for row in rows]
    assert compare(expected, found, lambda *two: gherkin.in_order(*two, comparer.fits)), found


def _register(words, table):
    """Register the procedure that gives those rows of the table that start with its arguments."""
    name, *lists = re.search(r"procedure ([\w.]+)\((.*)\) *:: *\((.*)\)", words).groups()
    inputs, outputs = (dict(re.findall(r"(\w+) *:: *(\w+)", each)) for each in lists)
    rows = [dict(zip(table[0], map(value_of, row), strict=True)) for row in table[1:]]

    def procedure(*given):
        return [row for row in rows if [row[key] for key in inputs] == list(given)]

    procedure.__signature__ = inspect.Signature(
        inspect.Parameter(key, _POSITIONAL, annotation=_TYPES[kind]) for key, kind in inputs.items()
    )
    lt.procedure(name, yields=list(outputs))(procedure)
    _REGISTERED.append(name)


def scenarios(suite):
    """All those that the suite's folder has, in however many folders of features."""
    return [
        each for folder in sorted(suite.glob("*features")) for each in gherkin.scenarios(folder)
    ]


def run(scenario, folder, **options):
    """Raises the query's error, or an `AssertionError` if an answer is wrong."""
    graph, parameters = lt.Graph(directed=True), {}
    while _REGISTERED:
        registry._PROCEDURES.pop(_REGISTERED.pop().lower(), None)
        registry._generation += 1
    for words, text, table in scenario.lines:
        if named := re.fullmatch(r"the ([\w-]+) graph", words):
            graph.cypher((folder / "graphs" / named[1] / f"{named[1]}.cypher").read_text())
        elif words.startswith("having executed"):
            graph.cypher(text)
        elif words.startswith("parameters"):
            parameters = {name: value_of(value) for name, value in table}
        elif words.startswith("executing"):
            before, error = [_state(graph, each) for each in (False, True)], None
            try:
                result = graph.cypher(text, parameters, **options)
            except lt.ProgramError as raised:
                error = raised
            changes = [_changes(before[each], _state(graph, each)) for each in (False, True)]
        elif "should be raised" in words:
            assert error, result.to_pylist()
            assert not any(changes)
            if "not supported" in error.message and "Overflow" not in words:
                raise error
            assert error.kind == words.split()[1], (error.kind, error.message)
        elif words.startswith("the result"):
            if error:
                raise error
            _check_table(words, table, result)
        elif "side effects" in words:
            assert {name: int(count) for name, count in table} in changes, changes
        elif words.startswith("there exists a procedure"):
            _register(words, table)
        else:
            assert words in ("an empty graph", "any graph"), words


def outcomes(run, scenarios):
    """The names of those that pass, and what the refused and the wrong ones raised."""
    passed, refused, wrong = [], {}, {}
    for scenario in scenarios:
        try:
            run(scenario)
            passed.append(scenario.name)
        except Exception as error:
            is_refusal = isinstance(error, lt.ProgramError) and "not supported" in error.message
            (refused if is_refusal else wrong)[scenario.name] = error
    return passed, refused, wrong


def report(passed, refused, wrong):
    reasons = Counter(error.message.partition(": ")[2] for error in refused.values())
    print(*(f"{count:4} {reason}" for reason, count in reasons.most_common()), sep="\n")
    print(*(f"WRONG {name}: {error!r:.300}" for name, error in wrong.items()), sep="\n")
    total = len(passed) + len(refused) + len(wrong)
    print(f"{len(passed)} of {total} pass, {len(refused)} are refused, and {len(wrong)} are wrong.")


if __name__ == "__main__":
    suite = Path(sys.argv[1])
    report(*outcomes(lambda each: run(each, suite), scenarios(suite)))
