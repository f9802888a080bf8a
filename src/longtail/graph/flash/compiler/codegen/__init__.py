"""Code generation: from one pass to the Python source of its kernel. Start at `passes`.

Each module imports only those after it: `passes`, `prefetching`, `pushes`, `scalars`, `folds`,
`lists`, `queues`, `tallies`, `comparisons`, `writer`. The recursion back to `scalars` goes through
the writer's `Dispatch`.
"""
