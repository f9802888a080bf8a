"""From rewritten operators to a program that a machine runs: a flat list of steps, with jumps."""

from typing import Any

from longtail.graph.flash import ir, walking
from longtail.graph.flash.compiler.codegen import passes, scalars
from longtail.graph.flash.compiler.codegen.writer import KernelWriter
from longtail.graph.flash.compiler.rewrites.plan import OperatorPlan
from longtail.graph.flash.links import Register, Slot, Word
from longtail.graph.flash.reach import reach_of
from longtail.graph.flash.runtime import stepping
from longtail.graph.flash.runtime.program import KernelCode, Program, ProgramStep
from longtail.graph.flash.targets import CompileTarget
from longtail.graph.flash.types import BOOL, EDGE, VERTEX
from longtail.graph.flash.walking import operands


def assemble(plan: OperatorPlan, text: str, target: CompileTarget) -> Program:
    """Generate each pass's kernel, and number the words, registers and slots that they use."""
    program = Program(
        text, target.is_reordered, target.is_continued, written=walking.writes(plan.body)
    )
    nodes = list(walking.walk(plan.body))
    found: list[Any] = [node.column for node in nodes if isinstance(node, ir.Read)]
    found += [getattr(node, "place", None) for node in nodes]
    found += [column for node in nodes if isinstance(node, ir.Rewire) for column in node.columns]
    program.columns = [each for each in dict.fromkeys(found) if isinstance(each, ir.Column)]
    far = (
        node
        for node in nodes
        if isinstance(node, ir.Neighbours) and not isinstance(node.owner, ir.Me)
    )
    program.whole_indexes = {node.direction for node in far}
    for owner in (ir.Every(VERTEX), ir.Every(EDGE), *plan.lasting):
        if not isinstance(owner, ir.Column):
            program.word(owner)
    assembler = _Assembler(plan, program, target)
    assembler.body((*plan.body, ir.Return(None)))
    for at, step in enumerate(program.steps):
        step.following = at + 1 if step.following < 0 else step.following
    program.reach = reach_of(nodes, program.slots, is_reordered=program.is_reordered)
    return program


def _is_serial(node: ir.While) -> bool:
    """Whether one kernel can run a whole loop: it has no operator on a set, and no `return`."""
    return not walking.has(node, ir.Superstep) and not walking.returns(node)


class _Assembler:
    """Flattens nested statements into steps, as an assembler does with labels and jumps."""

    def __init__(self, plan: OperatorPlan, program: Program, target: CompileTarget) -> None:
        self._program, self._steps, self._target = program, program.steps, target
        self._shared = walking.remote_reads(plan.body) if plan.is_partitioned else set()
        others = walking.transform(plan.body, lambda n: () if isinstance(n, ir.Rewire) else n)
        self._changing = walking.writes(others)
        self._is_serial = False
        #: The program's own statements since the last step, which will share a kernel.
        self._waiting: list[ir.Statement] = []
        #: The jumps that wait to learn where they lead, by their word.
        self._jumps: dict[str, list[ProgramStep]] = {}

    def body(self, body: ir.Body) -> None:
        """Add the steps of some statements."""
        for node in body:
            if isinstance(node, ir.Pass):
                self._pass(node)
            elif isinstance(node, ir.While):
                self._loop(node)
            elif isinstance(node, ir.Procedure):
                outer, self._jumps = self._jumps, self._jumps | {"return": []}
                self.body(node.body)
                self._patch_jumps(self._jumps["return"])
                self._jumps = outer
            elif isinstance(node, ir.Jump):
                self._jumps[node.word].append(self._add(stepping.JUMP))
            elif isinstance(node, ir.Superstep):
                for operand in walking.reads(node) | walking.writes(node):
                    if isinstance(operand, ir.Set | ir.Global):
                        self._program.word(operand)
                self._add(stepping.APPEND if isinstance(node, ir.Append) else stepping.HOST, node)
            elif isinstance(node, ir.If) and walking.has(
                node, ir.Superstep | ir.Jump | ir.While | ir.Procedure
            ):
                branch = self._branch(node.condition)
                self.body(node.then)
                past = self._add(stepping.JUMP)
                branch.other = len(self._steps)
                self.body(node.otherwise)
                self._patch_jumps([past])
            else:
                self._waiting.append(node)

    def _flush(self) -> int:
        """Make a pass of the statements that wait, and return the index of the next step."""
        if self._waiting:
            waiting, self._waiting = tuple(self._waiting), []
            self._pass(ir.Pass(ir.ONCE, waiting))
        return len(self._steps)

    def _add(self, kind: int, node: Any = None, code: KernelCode | None = None) -> ProgramStep:
        self._flush()
        self._steps.append(ProgramStep(kind, node, code=code))
        return self._steps[-1]

    def _patch_jumps(self, jumps: list[ProgramStep], at: int | None = None) -> None:
        """Point earlier jumps at the next step."""
        for jump in jumps:
            jump.following = self._flush() if at is None else at

    def _branch(self, condition: ir.Expression) -> ProgramStep:
        """Add a step that tests a condition. The caller says where it goes if that fails."""
        if weighed := operands(condition, "heavy"):
            rows, neighbours, _ = weighed
            self._program.word(rows.place)
            self._program.slot(Slot("offsets", neighbours.direction))
            return self._add(stepping.HEAVY, condition)
        tested: ir.Place | None = walking.tested_set(condition)
        if tested is None:
            self._waiting.append(ir.Assign(tested := ir.Global("holds", BOOL), condition))
        self._program.word(tested)
        return self._add(stepping.BRANCH, tested)

    def _loop(self, node: ir.While) -> None:
        """Add a loop, with its test after its body.

        A serial loop is added twice: as steps, which can run uncompiled and be interrupted, and as
        one kernel, which takes over at the test once it is compiled.
        """
        entry = self._add(stepping.JUMP)
        was_serial = self._is_serial
        outer, self._jumps = self._jumps, self._jumps | {"break": [], "continue": []}
        first = (
            self._whole_loop(node, at_least_once=True)
            if _is_serial(node) and node.at_least_once
            else None
        )
        start, self._is_serial = self._flush(), was_serial or _is_serial(node)
        self.body(node.body)
        self._patch_jumps(self._jumps["continue"] + [entry] * (not node.at_least_once))
        self._is_serial = was_serial
        whole = self._whole_loop(node, at_least_once=False) if _is_serial(node) else None
        self._is_serial = was_serial or whole is not None
        self.body(node.before)
        branch = self._branch(node.condition)
        self._is_serial = was_serial
        branch.following, branch.other = start, self._flush()
        self._patch_jumps([*self._jumps["break"], *filter(None, [first, whole])])
        self._jumps = outer

    def _whole_loop(self, node: ir.While, *, at_least_once: bool) -> ProgramStep:
        """The rest of a loop as one kernel, which takes over from its steps once it is compiled."""
        out = self._new_writer()
        rest = ir.Pass(ir.ONCE, (ir.While(node.before, node.condition, node.body, at_least_once),))
        code = self._link(out, passes.source_of(out, rest))
        step, code.is_whole_loop = self._add(stepping.PASS, ir.ONCE, code), True
        step.other = len(self._steps)
        return step

    def _pass(self, node: ir.Pass) -> None:
        """Add a pass, and after a push the step that delivers or merges its messages."""
        self._flush()
        shared = set() if node.source == ir.ONCE else self._shared & walking.writes(node)
        mirrored = tuple(filter(shared.__contains__, self._program.columns)) if shared else ()
        visited = ir.new_set(node.source.domain) if mirrored else None
        if visited:
            node = ir.Pass(node.source, (ir.Keep(visited), *node.body))
        out = self._new_writer()
        code = self._link(out, passes.source_of(out, node))
        code.mirrored, code.visited = mirrored, visited
        code.is_serial = walking.has(node, ir.At) or bool(getattr(node.source, "may_repeat", None))
        ranges = (each for each in walking.walk(node) if walking.is_call(each, "range"))
        code.spans_graph = any(walking.is_call(each.arguments[1], "rows") for each in ranges)
        step = self._add(stepping.PASS, node.source, code)
        push = next((each for each in walking.walk(node) if isinstance(each, ir.Push)), None)
        if push and push.place.folds is None:
            self._add(stepping.DELIVER, push.place)
        elif push and push.place.may_repeat != ir.TRUE:
            out = self._new_writer()
            merging = self._link(out, passes.merging_source(out, push))
            merging.is_merge, step.other = True, len(self._steps)
            self._add(stepping.PASS, push.place, merging)
            step.following = len(self._steps)

    def _new_writer(self) -> KernelWriter:
        return KernelWriter(scalars.DISPATCH, self._changing, self._target)

    def _link(self, out: KernelWriter, source: str) -> KernelCode:
        """Give each link of a kernel its number in the program."""
        program = self._program
        numbers: dict[Any, int] = {}
        for key in out.links:
            if isinstance(key, Register):
                numbers[key] = program.register_count
                program.list_registers += [program.register_count] * key.holds_list
                program.register_count += 1
            elif isinstance(key, Word):
                numbers[key] = program.word(key.owner) + key.offset
            else:
                numbers[key] = program.slot(key)
        outputs = [(each, [numbers[key] for key in each.registers]) for each in out.outputs]
        for output in out.outputs:
            program.word(output.place)
        links, is_in_loop = list(numbers.values()), "break" in self._jumps
        program.is_linear &= out.is_linear
        code = KernelCode(source, links, outputs, out.faults, out.loops, is_in_loop)
        code.is_nested, code.is_selective = self._is_serial, out.is_selective
        return code
