"""The pattern matcher, which runs a plan's `Match` step.

A pattern is planned once for a graph (`cache`):

1. `constraints` classifies its conditions by how they can be tested.
2. `planner` chooses the order in which its vertices are found.
3. `stages` cuts that order into stages, and `programs` builds FLASH for those that follow edges.

Then `matcher` takes the rows through the stages, of which there are three kinds: `scans` finds
vertices to start from, `expansion` follows a few single edges, and `paths` follows a hop of
variable length. After a write, the stages of `stepwise` take the place of the first two for as long
as there are few rows.
"""
