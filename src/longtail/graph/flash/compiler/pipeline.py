"""The compiler's stages, in order."""

import functools
from typing import NamedTuple

from longtail.graph.diagnostics import Diagnostic, Position
from longtail.graph.flash import ir
from longtail.graph.flash.compiler.assembly import assemble
from longtail.graph.flash.compiler.inference.driver import TypedProgram, infer
from longtail.graph.flash.compiler.parsing import with_libraries
from longtail.graph.flash.compiler.rewrites import (
    combiners,
    fixpoints,
    frontiers,
    fusion,
    gathering,
    lookups,
    pulling,
    skipping,
)
from longtail.graph.flash.compiler.rewrites.plan import OperatorPlan
from longtail.graph.flash.compiler.rewrites.shadows import add_shadows
from longtail.graph.flash.runtime.program import Program
from longtail.graph.flash.targets import CompileTarget, Schema, Source

#: In the order in which they run. Degree order changes only the adjacency, and tiling is a way
#: to pull, so they are not here.
_REWRITERS = {
    "fusion": fusion.fuse,
    "gather": gathering.gather,
    "combiner": combiners.combine,
    "union-find": fixpoints.union_find,
    "priority order": fixpoints.priority_order,
    "levels": frontiers.levels,
    "pull": pulling.pull,
    "repeats": frontiers.repeats,
    "skipping": skipping.skip,
    "look-up": lookups.look_up,
    "marking": lookups.mark,
    "seeking": lookups.seek,
}


class CompiledProgram(NamedTuple):
    """What each stage made: the typed operators, the rewritten ones, and the steps to run."""

    typed: TypedProgram
    plan: OperatorPlan
    program: Program


@functools.lru_cache(maxsize=256)
def compile_program(source: Source, schema: Schema, target: CompileTarget) -> CompiledProgram:
    """Compile a program, given as text or as a syntax tree. Equal sources share one result."""
    text, tree = (source, None) if isinstance(source, str) else ("", source)
    try:
        if tree is None:
            text, tree = with_libraries(text)
        typed = infer(tree, text, schema)
        lasting: list[ir.Place] = [
            *typed.globals.values(),
            *(each.column for each in typed.flow.holdings.values()),
        ]
        lasting += typed.positions.values()
        plan = OperatorPlan(
            typed.body,
            directed=schema.directed,
            is_partitioned=target.is_partitioned,
            lasting=frozenset(lasting if target.is_continued else ()),
            is_unweighted=target.is_unweighted,
            has_ghosts=target.is_partitioned and target.is_reordered,
            may_tile="tiling" in target.rewrites,
        )
        if target.is_reordered and not target.is_partitioned:
            plan.note("degree order", "vertices are stored in descending order of degree")
        for name, rewrite in _REWRITERS.items():
            if name in target.rewrites:
                rewrite(plan)
        add_shadows(plan)
        program = assemble(plan, text, target)
        is_by_degree = target.is_reordered and not (target.is_partitioned or target.is_continued)
        if is_by_degree and not any(slot.role == "rows" for slot in program.slots):
            # It visits no neighbours, so the order would only have to be made and undone.
            return compile_program(source, schema, target._replace(is_reordered=False))
        return CompiledProgram(typed, plan, program)
    except Diagnostic as diagnostic:
        raise diagnostic.to_error(text) from None
    except RecursionError:
        raise Diagnostic(Position(1, 1), "the program is nested too deeply.").to_error(
            text
        ) from None
