"""Gremlin: its grammar, its functions, and the lowering of each step to the query plan.

To *lower* is to translate a step into the plan's steps and expressions. A traverser is a row of the
plan, and each part of it (its object, labels, sack and path) is a variable.

From the top, each part imports only later ones: `lowering`, `steps`, `builder`, `arguments`,
`traverser`, `functions`, `parser`, `constants`. Steps hold traversals, and that recursion goes
through the dispatch table in `builder`.
"""
