"""Each mistake is named, at its line and column."""

import pickle
import random
import re

import pyarrow as pa
import pytest

import longtail as lt
from longtail.graph.algorithms import programs
from tests.graph.making import mutated

GRAPH = lt.Graph.from_edges([1, 1, 2], [2, 3, 3])

#: The mistake is at the `§`.
MISTAKES = {
    "A = V.filter(id == 1§;": "')' missing",
    "x = 1\n§y = 2;": "';' missing",
    "x = 1 +§": "ends too soon",
    "x = §'open;": "no closing quote",
    "x = 1 §@ 2;": "cannot stand here",
    "V.push(out, id,\n  'y = min(id §id)');": "cannot stand here",
    "V.local(dis = 0);\nreturn V.{§dist};": "Did you mean 'dis'",
    "V.filter(id == §s);": "--param s=1",
    "param §s; return s;": "'s' is missing",
    "V.local(x = out[0].§nope);": "no vertex has the attribute",
    "V.local(x = §weight);": "edge.weight",
    "V.local(x = 1); y = §x;": "belongs to a vertex",
    "V.push(both, §edge.weight, w);": "`out` or `in`",
    "V.§filtre(true);": "Did you mean 'filter'",
    "x = §mni(1);": "Did you mean 'min'",
    "x = sqrt§(1, 2);": "takes 1 argument",
    "V.local(x = id §+ 1);": "a number, not vertex",
    "V.filter(§size(out));": "bool, not int",
    "V.filter(§x = 1);": "write ==",
    "V.local(§x == 1);": "should be an assignment",
    "x = §[1, 'a'];": "do not go together",
    "x = (1, 2).§2;": "no field 2",
    "x = 1; §x = V;": "cannot also hold a set",
    "V.local(§id = 1);": "built in",
    "k = 1; V.local(§k = 2);": "variable of the program",
    "V.local(§out[0].x = 1);": "push to it",
    "V.push(§1.5);": "a route must be",
    "V.push(out, §id);": "where the targets keep",
    "V.local(x = 1); V.filter(id == 1).local(x = both); return V.{§x};": "different types",
    "V.local(x = map(out, V.count(id < §it)));": "differs from row to row",
    "§break;": "in a loop",
    "procedure p() { §p(); } p();": "cannot call itself",
    "xs = [1]; y = false && §pop(xs) > 0;": "has an effect",
    "x = true §and false;": "Write &&",
    "§seed = 2; return random();": "param seed",
    "x = false && §V.local(y = 1).size > 0;": "has an effect",
    "use §nothing;": "no such library",
    "x = §99999999999999999999;": "too large",
    "return V.{id, §id};": "two columns",
    "E = §V;": "two columns of vertices",
    "x = 1; §x == 2;": "does nothing",
    "return V.union(§E);": "set of edges",
    # These are met while the program runs.
    "x = 2; for (i in range(7)) x = x §* x;": "passed 64 bits",
    "return §V.sum(4611686018427387904);": "passed 64 bits",
    "return §int(1e19);": "too large",
    "V.local(x = out.rank §+ 1); return V.{x};": "several elements",
    "xs = [1]; §xs[1] = 2;": "no element",
    "E = §V.{id, x = vertex_at(9)};": "cannot be null",
}


@pytest.mark.parametrize(("marked", "cause"), MISTAKES.items())
def test_mistake(marked, cause):
    before = marked.partition("§")[0].split("\n")
    with pytest.raises(lt.ProgramError) as caught:
        GRAPH.run(marked.replace("§", ""))
    error = pickle.loads(pickle.dumps(caught.value))
    assert cause in error.message
    assert (error.line, error.column) == (len(before), len(before[-1]) + 1)
    assert str(error).endswith("\n" + " " * min(error.column - 1, 49) + "^")


def test_a_mistake_in_compiled_code():
    program = "x = 2; for (i in range(7)) x = x * x; return x;"
    with pytest.raises(lt.ProgramError, match=r"column 34: .* 64 bits"):
        GRAPH.run(program, compiled=True)


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        ("x = " + "(" * 3000 + "1" + " + 1)" * 3000, "nested too deeply"),
        ("x = 1;" * 40_000, "at most 200,000"),
        ("return " + "sum(" * 25 + "1" + " for i in range(2))" * 25, "nested too deeply"),
        ("return (" + "1, " * 60 + "1)", "at most 60"),
        (
            "function f0(x) = x;"
            + "".join(f"function f{n + 1}(x) = f{n}(x) + f{n}(x);" for n in range(30))
            + "return f30(1)",
            "too large",
        ),
    ],
    ids=["deep", "long", "loops", "tuples", "calls"],
)
def test_limits(program, cause):
    with pytest.raises(lt.ProgramError, match=cause):
        GRAPH.run(program)


def test_other_mistakes():
    with pytest.raises(lt.InputError, match="no vertex 9"):
        GRAPH.run("return V.filter(id == s)", {"s": 9})
    with pytest.raises(lt.InputError, match=r"^too few$"):
        GRAPH.run("check(V.size > 5, 'too few')")
    for parameters in ({"s": {"a": 1}}, {"s": 2**70}, {"s": [1, "a"]}, [1]):
        with pytest.raises(lt.OptionError, match="parameter"):
            GRAPH.run("return s", parameters)
    with pytest.raises(lt.OptionError, match="no rewrite 'x'"):
        GRAPH.run("return 1", rewrites=["x"])
    with pytest.raises(lt.ProgramError, match="both a parameter and a property"):
        GRAPH.run("return E.filter(weight > 1)", {"weight": 2})
    nested = lt.Graph.from_tables(pa.table({"source": [1], "target": [2], "more": [{"a": 1}]}))
    with pytest.raises(lt.ProgramError, match="nested"):
        nested.run("return E.{more}")


def test_a_mutated_program_raises_only_longtail_errors():
    paths, pick = sorted(programs.FOLDER.rglob("*.flash")), random.Random(1)
    texts = [re.sub(r"//.*|param \w+;", "", path.read_text()) for path in paths]
    texts = [text for text in texts if "use " not in text]
    refused = 0
    names = {name for path in paths for name in re.findall(r"param (\w+);", path.read_text())}
    for _ in range(600):
        try:
            text = mutated(pick, texts)
            GRAPH.explain(text, dict.fromkeys(names & {*text.split()}, 1))
        except lt.LongtailError:
            refused += 1
    assert 0 < refused < 600
