"""The entry point: a query's text and parameters go in, and its table and changes come out."""

import functools
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

from longtail.engine.on_demand import OnDemandRun
from longtail.errors import OptionError
from longtail.graph.diagnostics import Diagnostic
from longtail.graph.flash.running import USUAL, RunOptions
from longtail.graph.flash.targets import REWRITES, chosen_rewrites
from longtail.graph.query import plan
from longtail.graph.query.access.transaction import Transaction
from longtail.graph.query.access.view import GraphView
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.evaluator import errors_at
from longtail.graph.query.execute import mistyped
from longtail.graph.query.execute.executor import perform
from longtail.graph.query.execute.explain import explain
from longtail.graph.query.execute.single_row import shortcut_for
from longtail.graph.query.plan.optimizer import optimize
from longtail.graph.query.procedures.calling import result_columns
from longtail.graph.query.procedures.registry import generation
from longtail.graph.query.shapes import position_in, shape_of
from longtail.graph.query.values.batches import RowBatch
from longtail.graph.query.values.columns import ArrowColumn, Column
from longtail.graph.query.values.objects import EvaluationError
from longtail.graph.query.values.parameters import from_python
from longtail.kernels import arrow
from longtail.signatures import FilePath

#: Storing vertices by degree would take a second set of indexes, and scramble the rows.
_REWRITES = frozenset(REWRITES) - {"degree order"}
_USUAL_FOR_FLASH = RunOptions(rewrites=_REWRITES)
_INTERNAL_ERRORS = Diagnostic, RecursionError, UnicodeError
#: By shape, the first query that had it, or None if each query of the shape needs its own plan.
_first_of_shape: dict[tuple[str, bool], str | None] = {}
_MOST_SHAPES, _LONGEST_SHAPE = 1024, 10_000
#: About the most that a plan takes for each character of its text.
BYTES_PER_CHARACTER = 500
#: Counting the plans that are kept would not bound their memory, so their texts are counted too.
_MOST_CHARACTERS = 125_000_000 // BYTES_PER_CHARACTER

Outcome = TypeVar("Outcome")
#: Makes a query's result of its columns, by title.
Finish = Callable[[Mapping[str, Column], QueryContext], Outcome]


class PreparedQuery:
    """A query that is parsed, checked and optimized, and not yet tied to a graph.

    Args:
        import_folder: The folder to which `LOAD CSV` is confined. True allows any file, and False
            none.

    Attributes:
        has_columns: Whether it returns a table.
        writes: Whether running it may change the graph.
    """

    def __init__(
        self,
        language: str,
        text: str,
        parameters: Mapping[str, Any],
        *,
        import_folder: FilePath | bool = True,
    ) -> None:
        if type(parameters) is not dict and not isinstance(parameters, Mapping):
            raise OptionError(
                f"The parameters must be a dictionary, not {type(parameters).__name__}."
            )
        self._text, self._is_gremlin = text, language == "gremlin"
        self._import_folder, self._is_lifted = import_folder, False
        try:
            self._parameters = {str(k): _convert(k, each) for k, each in parameters.items()}
            self._plan = self._shared_plan()
            for name, at in self._plan.parameters:
                if name not in self._parameters:
                    message = f"the parameter {name!r} was not given."
                    raise Diagnostic(at, message, "ParameterMissing")
            self._facts = _facts_of(self._plan, len(text))
        except _INTERNAL_ERRORS as error:
            _count_planned(len(text))  # Its syntax tree or its plan may have been kept.
            raise self._for_user(error) from None
        self.has_columns = bool(self._plan.columns) or self._plan.is_explained
        self.writes = self._facts.writes and not self._plan.is_explained

    def _plan_of(self, text: str, parameters: Mapping[str, Any]) -> plan.Query:
        if self._is_gremlin:
            return _gremlin().lower_gremlin(text, parameters)  # type: ignore[no-any-return]
        return _plan_cypher(text, generation())

    def _shared_plan(self) -> plan.Query:
        """The plan of its shape, if another query of that shape has been planned, or its own."""
        text, is_gremlin = self._text, self._is_gremlin
        shape = shape_of(text, is_gremlin=is_gremlin) if len(text) < _LONGEST_SHAPE else None
        if shape is None:
            return self._plan_of(text, self._parameters)
        first = _first_of_shape.get(key := (shape.text, is_gremlin), text)
        if first not in (text, None):
            with suppress(Diagnostic):  # The language may want a literal there.
                found = self._plan_of(shape.text, parameters := self._parameters | shape.values)
                # A plan that depends on the values is made anew each time, and so gains nothing.
                if not is_gremlin or found is self._plan_of(shape.text, parameters):
                    self._parameters, self._is_lifted = parameters, True
                    return found
            first = None
        found = self._plan_of(text, self._parameters)
        if len(_first_of_shape) >= _MOST_SHAPES:
            _first_of_shape.clear()
        _first_of_shape[key] = None if found.is_explained else first
        return found

    def explain(self, view: GraphView) -> str:
        """The plan for this graph, as text. Nothing is run."""
        if self._is_lifted:
            self._plan, self._is_lifted = self._plan_of(self._text, self._parameters), False
        # With `partitions`, it is the FLASH that is shown, also for a graph that has an overlay.
        options = RunOptions(partitions=1)
        return self._within(view, options, lambda context: explain(self._plan.steps, context))

    def run(
        self, view: GraphView, options: RunOptions, finish: Finish[Outcome], *, started: int | None
    ) -> tuple[Outcome, Transaction]:
        """Run the query. Return what `finish` makes of its columns, and the graph after it.

        `started` is when its transaction began, in nanoseconds.
        """

        def work(context: QueryContext) -> tuple[Outcome, Transaction]:
            context.transaction_time = started
            if self._plan.is_explained:
                lines = ArrowColumn(arrow.text(self.explain(view).split("\n")))
                return finish({"plan": lines}, context), context.graph
            mistyped.check_each(self._facts.suspects, self._parameters, view)
            rows = self._facts.run(context)
            rows = context.expand_weights(rows) if self._plan.columns else rows
            columns = result_columns(self._plan, rows)
            del rows  # The columns that are not returned can be freed.
            if context.graph.finish().schema and context.graph.has_changed:
                _check_constraints(context.graph)
            return finish(columns, context), context.graph

        return self._within(view, options, work)

    def _within(
        self, view: GraphView, options: RunOptions, work: Callable[[QueryContext], Outcome]
    ) -> Outcome:
        """Do some work with an engine, and with a transaction that starts from the view."""
        options = _for_flash(options)
        try:
            with OnDemandRun(options.engine, "graphs") as run:
                graph, memories = Transaction(view), dict(self._plan.memories)
                context = QueryContext(
                    graph, self._parameters, self._is_gremlin, run, options, perform, memories
                )
                context.directed, context.import_folder = view.directed, self._import_folder
                with errors_at(plan.START):
                    return work(context)
        except _INTERNAL_ERRORS as error:
            raise self._for_user(error) from None

    def _for_user(self, error: Exception) -> Exception:
        """Turn what has gone wrong inside into an error that shows the query's text."""
        if isinstance(error, UnicodeError):
            return OptionError("The query or a parameter holds text that is not Unicode.")
        if not isinstance(error, Diagnostic):
            error = Diagnostic(plan.START, "the query, or a value in it, is nested too deeply.")
        if self._is_lifted:
            at = position_in(self._text, error.args[0], is_gremlin=self._is_gremlin)
            error.args = at, *error.args[1:]
        return error.to_error(self._text)


class _Facts(NamedTuple):
    """What is worked out once for a plan. It holds the plan, so that no other gets its `id`."""

    query: plan.Query
    writes: bool
    run: Callable[[QueryContext], RowBatch]
    suspects: list[mistyped.Suspect]


_facts: dict[int, _Facts] = {}
#: The length of the texts that have been planned since all plans were last dropped.
_characters = 0


def _count_planned(characters: int) -> None:
    """Count a text that has been planned, and drop both languages' plans if they are too many."""
    global _characters
    if (_characters := _characters + characters) > _MOST_CHARACTERS:
        _plan_cypher.cache_clear()
        if _gremlin.cache_info().currsize:
            _gremlin().forget_plans()
        _facts.clear()
        _characters = 0


def _facts_of(query: plan.Query, characters: int) -> _Facts:
    """The facts of a plan that was made of so many characters."""
    if (found := _facts.get(id(query))) is None:
        _count_planned(characters)
        if len(_facts) >= _MOST_SHAPES:
            _facts.clear()
        writes = any(step.has(plan.Write) for step in query.steps)
        found = _Facts(query, writes, shortcut_for(query.steps), mistyped.comparisons_in(query))
        _facts[id(query)] = found
    return found


@functools.lru_cache(maxsize=256)
def _plan_cypher(text: str, generation: int) -> plan.Query:
    """Plan a query, with this `generation` of the procedures.

    Each front end is imported only when used, as that takes time.
    """
    from longtail.graph.query.cypher.lowering import lower_cypher

    return optimize(lower_cypher(text))


def _check_constraints(graph: Transaction) -> None:
    from longtail.graph.query.procedures.constraints import check_writes

    check_writes(graph)


@functools.cache
def _gremlin() -> ModuleType:
    from longtail.graph.query.gremlin import lowering

    return lowering


def _for_flash(options: RunOptions) -> RunOptions:
    """The options, with only the rewrites that FLASH may apply to a query's programs."""
    if options is USUAL:
        return _USUAL_FOR_FLASH
    chosen = chosen_rewrites(options.rewrites, is_partitioned=False)
    return replace(options, rewrites=_REWRITES if options.rewrites is True else _REWRITES & chosen)


def _convert(name: Any, value: Any) -> Any:
    """A parameter as a query's value, or an error that names it."""
    try:
        return from_python(value)
    except EvaluationError as error:
        raise OptionError(f"Cannot use the parameter {name!r}: {error}") from None
