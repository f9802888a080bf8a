"""Procedures, which Cypher runs with `CALL`.

`registry` declares and finds them, and `calling` runs one on a batch of rows. `describing` has
those that describe the graph, and `builtin` the product. `LOAD CSV` (`csv_files`), `SHOW`, and the
commands for indexes and constraints (`schema`) are procedures too, which have a syntax of their own
instead of a public name. `constraints` enforces what those commands declare.
"""
