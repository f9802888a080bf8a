"""Shadows: a pass that writes a column, and also reads it in other rows, writes to a copy.

before:  for each of A: x = min(out.x)
after:   for each of A: new x = x; new x = min(out.x)
         for each of A: x = new x
"""

from typing import Any

from longtail.graph.flash import ir, walking
from longtail.graph.flash.compiler.rewrites.plan import OperatorPlan


def add_shadows(plan: OperatorPlan) -> None:
    """This is no optimisation. It makes "as it was before the pass" true, so it always runs."""

    def changed(step: ir.Pass) -> Any:
        written = [getattr(node, "place", None) for node in walking.walk(step)]
        remote = walking.remote_reads(step)
        shadows = {
            column: ir.Column(f"new {column.name}", column.type, column.domain)
            for column in written
            if column in remote
        }
        if not shadows or walking.has(step, ir.At):  # That is meant to change rows at once.
            return step

        rows = step.source if isinstance(step.source, ir.Every) else ir.new_set(step.source.domain)
        start: list[ir.Statement] = [ir.Assign(new, ir.get(old)) for old, new in shadows.items()]
        start += [ir.Keep(rows)] if isinstance(rows, ir.Set) else []
        commit = tuple(ir.Assign(old, ir.get(new)) for old, new in shadows.items())
        return ir.Pass(step.source, (*start, *walking.redirect(step.body, shadows.get))), ir.Pass(
            rows, commit
        )

    plan.change_passes(changed)
