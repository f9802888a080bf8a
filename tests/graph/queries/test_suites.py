"""The public suites: what is not refused by name is right."""

import pytest

from tests.graph.queries import gherkin, opencypher, tinkerpop


def check(run, scenarios, least):
    passed, _, wrong = opencypher.outcomes(run, scenarios)
    assert wrong == {}
    assert len(passed) >= least * len(scenarios) > 0


@pytest.mark.parametrize(("step", "partitions"), [(1, None), (3, 3)])
def test_opencypher(shared_data, step, partitions):
    folder = shared_data.parent / "suites" / "opencypher"
    scenarios = opencypher.scenarios(folder)[::step]
    check(lambda each: opencypher.run(each, folder, partitions=partitions), scenarios, 0.98)


@pytest.mark.parametrize(("step", "partitions"), [(1, None), (5, 3)])
def test_tinkerpop(shared_data, step, partitions):
    folder = shared_data.parent / "suites" / "gremlin"
    scenarios = tinkerpop.counted(folder)[::step]
    check(lambda each: tinkerpop.run(each, folder, partitions=partitions), scenarios, 0.97)


@pytest.mark.parametrize(
    ("query", "result", "effects"),
    [
        ("RETURN 1 AS x", "2", []),
        ("RETURN 1.0 AS x", "1", []),
        ("RETURN [1, 2] AS x", "[2, 1]", []),
        ("CREATE (n:A) RETURN n AS x", "(:B)", [["+nodes", "1"], ["+labels", "1"]]),
        ("CREATE (n:A) RETURN n AS x", "(:A)", [["+nodes", "1"]]),
    ],
)
def test_the_runner_sees_a_wrong_answer(query, result, effects):
    lines = [
        ("executing query:", query, []),
        ("the result should be, in any order:", "", [["x"], [result]]),
        ("the side effects should be:", "", effects),
    ]
    with pytest.raises(AssertionError):
        opencypher.run(gherkin.Scenario("", [], lines), None)


def test_the_runner_sees_an_error_of_another_class():
    lines = [("executing query:", "RETURN 1 / 0", []), ("a TypeError should be raised", "", [])]
    with pytest.raises(AssertionError, match="ArithmeticError"):
        opencypher.run(gherkin.Scenario("", [], lines), None)
