"""`print` writes to standard error, the same however a program is run."""

import pytest

import longtail as lt
from tests.graph.making import run_reordered

GRAPH = lt.Graph.from_edges(["a", "a", "b"], ["b", "c", "c"], [1.5, 2, 3], directed=True)
PROGRAM = """
for (i in [1, 2]) print("turn", i, i > 1, null, (i, "x"));
A = V.filter(size(out) > 0).local({
  print(id, out, V.sum(size(out)));
  for (u in out) print(" ", [(u, edge.weight)]);
});
E.filter(weight > 2).local(print(id, source));
print(A); print(); print(A.{id, n = size(out)});
return A.size;
"""
PRINTED = """turn 1 false null (1, x)
turn 2 true null (2, x)
a [b, c] 3
  [(b, 1.5)]
  [(c, 2.0)]
b [c] 3
  [(c, 3.0)]
2 b
[a, b]

id n
a 2
b 1
"""


@pytest.mark.parametrize("way", [{}, {"rewrites": False}, {"partitions": 2}])
def test_print(way, capsys):
    assert GRAPH.run(PROGRAM, **way).to_pydict() == {"value": [2]}
    assert capsys.readouterr() == ("", PRINTED)


def test_print_compiled_and_by_degree(capsys):
    run_reordered(GRAPH, "V.local(print(id, size(out)))", compiled=True)
    assert capsys.readouterr().err == "a 2\nb 1\nc 0\n"


def test_what_was_printed_before_an_error_is_shown(capsys):
    with pytest.raises(lt.InputError):
        GRAPH.run('i = 0; while (true) { print(i); i += 1; check(i < 2, "stop"); }')
    assert capsys.readouterr().err == "0\n1\n"


def test_a_programs_own_print_comes_first(capsys):
    assert GRAPH.run("procedure print(x) { y = x; } print(4); return y")["value"][0].as_py() == 4
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("x = print(1)", "has no value"),
        ("print(1, V.{id})", "printed alone"),
        ("procedure way() { print(id); return out; } V.push(way())", "route cannot print"),
    ],
)
def test_mistakes(program, message):
    with pytest.raises(lt.ProgramError, match=message):
        GRAPH.run(program)
