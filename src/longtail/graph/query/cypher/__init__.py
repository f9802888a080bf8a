"""Cypher: its grammar, its functions, and its lowering to the query plan.

To *lower* is to translate a syntax tree into the plan's steps and expressions. From the top, each
module imports only later ones:

- for statements: `lowering`, `schema`, `subqueries`, `clauses`, `footprints`;
- for clauses: `procedures`, `projections`, `updates`;
- for patterns: `matching`, `patterns`, `pushdown`, `labels`, `chains`;
- for values: `cases`, `type_tests`, `calls`, `expressions`, `scopes`;
- the functions, in `temporal`, `conversions`, `functions` and `operators`; and `parser`.

The recursion of expressions into patterns and queries goes through the dispatch table in
`expressions`.
"""
