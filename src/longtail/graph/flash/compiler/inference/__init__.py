"""Type inference: from a syntax tree to typed operators. Start at `driver`.

Each module imports only those after it: `driver`, `expressions`, `sets`, `statements`, `printing`,
`variables`, `tables`, `mutations`, `operands`, `passes`, `names`, `functions`, `records`,
`context`, `values`. The recursion back to `expressions` goes through `Context.evaluate`.
"""
