"""A graph that changes: its versions, the transactions that make them, and its folder on disk.

A `versions.State` is the graph between two commits. `transactions` holds the latest, and lets one
writer at a time make the next. A live graph's `folder` has a checkpoint, and a `journal` of the
commits since, each of which is one of the `records`.
"""
