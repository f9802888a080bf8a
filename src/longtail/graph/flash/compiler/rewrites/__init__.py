"""Rewrites: optimisations that change a plan, and never its result.

Each matches the structure of operators, never a program's name or text. `pipeline` has their order.

The rewrites of loops are in `fixpoints` and `priorities`. `loops` puts a loop in a plain form, and
`relaxations` recognises it, from what `rounds` and `messages` say that one round does.
"""
