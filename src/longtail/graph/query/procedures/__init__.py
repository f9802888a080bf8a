"""Procedures, which Cypher runs with `CALL`.

`registry` declares and finds them, and `calling` runs one on a batch of rows. `builtin` has those
that describe the graph and the product. `LOAD CSV`, `SHOW`, and the commands for indexes and
constraints are procedures too, which have a syntax of their own instead of a public name.
"""
