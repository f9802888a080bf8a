"""The entry point: a query's text and parameters go in, and its table and changes come out."""

import functools
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from longtail.engine.threads import resolve_engine
from longtail.errors import OptionError
from longtail.graph.diagnostics import Diagnostic
from longtail.graph.flash.running import RunOptions
from longtail.graph.flash.targets import REWRITES, chosen_rewrites
from longtail.graph.query import plan
from longtail.graph.query.access.transaction import Transaction
from longtail.graph.query.access.view import GraphView
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.evaluator import errors_at
from longtail.graph.query.execute import mistyped, results
from longtail.graph.query.execute.executor import perform
from longtail.graph.query.execute.explain import explain
from longtail.graph.query.plan.optimizer import optimize
from longtail.graph.query.procedures.calling import result_columns
from longtail.graph.query.procedures.registry import generation
from longtail.graph.query.values.batches import RowBatch
from longtail.graph.query.values.objects import EvaluationError
from longtail.graph.query.values.parameters import from_python
from longtail.graph.store.snapshot import GraphSnapshot
from longtail.kernels import arrow
from longtail.signatures import FilePath

#: Storing vertices by degree would take a second set of indexes, and scramble the rows.
_REWRITES = frozenset(REWRITES) - {"degree order"}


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
        if not isinstance(parameters, Mapping):
            raise OptionError(
                f"The parameters must be a dictionary, not {type(parameters).__name__}."
            )
        self._text, self._is_gremlin = text, language == "gremlin"
        self._import_folder = import_folder
        with self._reporting_errors():
            self._parameters = given = {str(k): _convert(k, each) for k, each in parameters.items()}
            self._plan = (
                _plan_gremlin(text, given) if self._is_gremlin else _plan_cypher(text, generation())
            )
            for name, at in self._plan.parameters:
                if name not in self._parameters:
                    message = f"the parameter {name!r} was not given."
                    raise Diagnostic(at, message, "ParameterMissing")
            is_writer = any(step.has(plan.Write) for step in self._plan.steps)
        self.has_columns = bool(self._plan.columns) or self._plan.is_explained
        self.writes = is_writer and not self._plan.is_explained

    def explain(self, view: GraphView) -> str:
        """The plan for this graph, as text. Nothing is run."""
        with self._start(view, RunOptions()) as context:
            return explain(self._plan.steps, context)

    def run(
        self, view: GraphView, options: RunOptions, *, directed: bool, is_plain: bool
    ) -> tuple[pa.Table, tuple[GraphSnapshot, GraphView] | None]:
        """Run the query. Return its table, and the new graph if it has changed anything.

        If the table `is_plain`, values of mixed types are JSON, and not Arrow unions.
        """
        if self._plan.is_explained:
            return pa.table({"plan": arrow.text(self.explain(view).split("\n"))}), None
        with self._start(view, options) as context:
            context.directed, context.import_folder = directed, self._import_folder
            mistyped.check(self._plan, self._parameters, view)
            rows = perform(self._plan.steps, RowBatch(), context)
            rows = context.expand_weights(rows) if self._plan.columns else rows
            columns = result_columns(self._plan, rows)
            del rows  # The columns that are not returned can be freed.
            table, graph = results.table_of(columns, context, is_plain=is_plain), context.graph
            return table, graph.commit(directed=directed) if graph.has_changed else None

    @contextmanager
    def _start(self, view: GraphView, options: RunOptions) -> Iterator[QueryContext]:
        """Start the engine and a transaction, for the length of one run."""
        graph, memories = Transaction(view), dict(self._plan.memories)
        rewrites = _rewrites(options)
        options = RunOptions(options.engine, options.partitions, rewrites, options.compiled)
        try:
            with (
                self._reporting_errors(),
                errors_at(plan.START),
                resolve_engine(options.engine).start() as run,
                run.compiling_ahead("graphs"),
            ):
                yield QueryContext(
                    graph, self._parameters, self._is_gremlin, run, options, perform, memories
                )
        finally:
            if graph.has_changed:
                # The properties that were cached for FLASH may have been replaced.
                view.topology.forget_columns()

    @contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        """Turn what goes wrong inside into errors that show the query's text."""
        try:
            yield
        except Diagnostic as diagnostic:
            raise diagnostic.to_error(self._text) from None
        except RecursionError:
            deep = Diagnostic(plan.START, "the query, or a value in it, is nested too deeply.")
            raise deep.to_error(self._text) from None
        except UnicodeError:
            raise OptionError("The query or a parameter holds text that is not Unicode.") from None


@functools.lru_cache(maxsize=256)
def _plan_cypher(text: str, generation: int) -> plan.Query:
    """Plan a query, with this `generation` of the procedures.

    Each front end is imported only when used, as that takes time.
    """
    from longtail.graph.query.cypher.lowering import lower_cypher

    return optimize(lower_cypher(text))


def _plan_gremlin(text: str, parameters: Mapping[str, Any]) -> plan.Query:
    from longtail.graph.query.gremlin.lowering import lower_gremlin

    return lower_gremlin(text, parameters)


def _rewrites(options: RunOptions) -> frozenset[str]:
    """The rewrites that the FLASH compiler may apply to a query's programs."""
    if options.rewrites is True:
        return _REWRITES
    return _REWRITES & chosen_rewrites(options.rewrites, is_partitioned=False)


def _convert(name: Any, value: Any) -> Any:
    """A parameter as a query's value, or an error that names it."""
    try:
        return from_python(value)
    except EvaluationError as error:
        raise OptionError(f"Cannot use the parameter {name!r}: {error}") from None
