"""Generated kernels, which start as plain Python and are compiled when that pays."""

import functools
import hashlib
from typing import Any

import numpy as np

from longtail.graph.flash import frames
from longtail.graph.flash.runtime import heap, lists, tiles, words
from longtail.graph.flash.runtime.program import Program
from longtail.graph.flash.runtime.words import MATHEMATICS
from longtail.kernels import jit
from longtail.kernels.bits import prefetch

#: Plain Python's seconds for a unit of work.
_UNIT = 3e-7
#: The seconds to compile a kernel, and the further seconds for each of its lines.
_COMPILING, _A_LINE = 0.3, 0.002
#: The seconds of plain Python from which it pays to look for machine code.
_NOTICEABLE = 0.001

#: All that generated source can name.
_NAMES: dict[str, Any] = {
    **{
        name: value
        for module in (words, frames, heap, lists)
        for name, value in vars(module).items()
        if getattr(value, "__module__", None) == module.__name__ and not name.startswith("_")
    },
    **{name: getattr(np, name) for name in MATHEMATICS},
    "prefetch": prefetch,
    "whole_blocks": tiles.whole_blocks,
    "NULL": words.NULL,
    "NAN": words.NAN,
    "INFINITY": np.inf,
    "__name__": __name__,
    "__builtins__": {each.__name__: each for each in (abs, float, len, max, min, range)},
}


class Kernel(jit.Kernel):
    """A generated function: plain Python at once, and machine code at `address` once loaded."""

    def __init__(self, source: str) -> None:
        names, digest = dict(_NAMES), hashlib.sha256(source.encode()).hexdigest()
        exec(compile(source, f"<{digest}>", "exec"), names)
        # LLVM's loop vectoriser aborts the process on some loops, and has little to gain on graphs.
        super().__init__(names["kernel"], vectorize=False)
        self._source = source
        #: Where its entry point is, or 0.
        self.address = 0
        #: The seconds that it has run uncompiled.
        self.spent = 0.0
        self._compiling = _COMPILING + _A_LINE * source.count("\n")

    def __reduce__(self) -> Any:
        return Kernel, (self._source,)

    @functools.cached_property
    def only_variant(self) -> jit.Variant:
        return self.variant(frames.KERNEL_ARGUMENTS)

    def is_worth_compiling(self, work: float, *, is_large: bool) -> bool:
        """Whether the time spent and foreseen in plain Python exceeds that of compiling or loading.

        On a graph that `is_large`, little time is enough, as programs are run again.
        """
        seconds = self.spent + work * _UNIT
        if self.address or seconds > (_NOTICEABLE if is_large else self._compiling):
            return True
        return seconds > _NOTICEABLE and self.only_variant.is_ready()

    def compile(self) -> None:
        """Compile the kernel, or load it if that has been done."""
        self.address = self.only_variant.entry.address


#: The kernel with this source. Programs that have a step in common share it.
kernel_of = functools.lru_cache(maxsize=4096)(Kernel)


def variants_of(program: Program) -> list[jit.Variant]:
    """The machine code that a program can come to need."""
    return [kernel_of(step.code.source).only_variant for step in program.steps if step.code]
