"""A Numba pipeline in which a variable index never counts from an array's end.

Numba tests every signed index for being negative, which in the miners' inner loops is a third of
the instructions and stops them from being vectorised. Here such an index is taken as unsigned. A
constant one, such as `offsets[-1]`, works as usual, and NUMBA_BOUNDSCHECK catches any other.
"""

from typing import Any

from numba import types
from numba.core import compiler, compiler_machinery, ir, typed_passes


def _has_variable_index(node: object) -> bool:
    return isinstance(node, ir.SetItem) or (isinstance(node, ir.Expr) and node.op == "getitem")


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _UnsignedIndices(compiler_machinery.FunctionPass):  # type: ignore[misc]
    _name = "longtail_unsigned_indices"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for node, signature in list(state.calltypes.items()):
            if _has_variable_index(node) and isinstance(signature.args[0], types.Array):
                array, index, *value = signature.args
                if index == types.intp:
                    del state.calltypes[node]
                    state.calltypes[node] = signature.replace(args=(array, types.uintp, *value))
        return True


class Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.add_pass_after(_UnsignedIndices, typed_passes.NopythonRewrites)
        pipeline.finalize()
        return [pipeline]
