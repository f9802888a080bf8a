"""A program as rewrites see it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from longtail.graph.diagnostics import Position
from longtail.graph.flash import ir, walking


@dataclass
class OperatorPlan:
    """A program's operators, which rewrites replace, and the facts that rewrites may rely on."""

    body: ir.Body
    directed: bool
    is_partitioned: bool
    #: The places that are read after the program ends.
    lasting: frozenset[ir.Place] = frozenset()
    #: Whether every edge's weight is 1 when the program starts.
    is_unweighted: bool = False
    #: Whether partitions hold only their own vertices and those vertices' neighbours.
    has_ghosts: bool = False
    #: Whether a pull may read the edges in tiles.
    may_tile: bool = False
    #: The pushes whose senders a rewrite keeps few, so that pulling could not pay.
    sparse: set[ir.Mailbox] = field(default_factory=set)
    #: Each rewrite that fired, and on what.
    fired: list[tuple[str, str]] = field(default_factory=list)
    #: Each rewrite that nearly fired, the position of what kept it from it, and why that does.
    obstacles: list[tuple[str, Position, str]] = field(default_factory=list)

    def note_obstacle(self, rewrite: str, at: Position, reason: str) -> None:
        """Record for `explain` what keeps a rewrite from firing."""
        if (rewrite, at, reason) not in self.obstacles:
            self.obstacles.append((rewrite, at, reason))

    def note(self, rewrite: str, detail: str) -> None:
        """Record for `explain` that a rewrite fired."""
        if (rewrite, detail) not in self.fired:
            self.fired.append((rewrite, detail))

    def passes(self) -> Iterator[ir.Pass]:
        return (node for node in walking.walk(self.body) if isinstance(node, ir.Pass))

    def change_passes(self, change: Callable[[ir.Pass], ir.Statement | ir.Body]) -> None:
        """Replace each pass by what `change` makes of it."""

        def changed(step: ir.Statement) -> Any:
            return change(step) if isinstance(step, ir.Pass) else step

        self.body = walking.with_bodies(self.body, lambda body: walking.with_parts(body, changed))

    def change_runs(self, length: int, change: Callable[..., ir.Body | None]) -> None:
        """Offer `change` every run of so many passes. What it returns replaces them."""

        def changed(body: ir.Body) -> ir.Body:
            done: list[ir.Statement] = []
            for step in body:
                done.append(step)
                run = done[-length:]
                if len(run) == length and all(isinstance(each, ir.Pass) for each in run):
                    done[-length:] = run if (new := change(*run)) is None else new
            return tuple(done)

        self.body = walking.with_bodies(self.body, changed)


def push_of(step: ir.Pass) -> ir.Push | None:
    """The push that ends a pass, if any.

    Until marking, which comes late, a push is always last, and the next pass is over its targets.
    """
    return last if step.body and isinstance(last := step.body[-1], ir.Push) else None


def has_filter(body: ir.Body) -> bool:
    return any(isinstance(each, ir.Filter) for each in body)
