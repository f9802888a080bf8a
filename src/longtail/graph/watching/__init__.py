"""Standing queries: a Cypher pattern that is matched as the edges of a stream arrive.

A match is found from its last edge. So the pattern is planned once for each of its edges, the
*anchor*, which is bound to a new edge while the others must be older. Each match then comes exactly
once, however the stream is cut into batches.

| Step | Where |
|---|---|
| The public function, and its result | `api` |
| Sources as checked batches of edges | `events`, `sources`, `clock`, `column_types` |
| A batch's way through the next three, on threads | `watcher`, `background` |
| Numbering new edges' ends, and working out their keys | `admitting` |
| Running the programs from new edges | `searching` |
| What those find, as rows | `finishing` |
| The query, and the evaluator's part in it; what it does with columns | `query`; `tracing` |
| The query as patterns and what follows them, or a refusal | `patterns` |
| Paths as single edges, and the conditions that those must then meet | `unrolling` |
| Conditions as tests of keys; the matcher's loops from each anchor | `keys`; `anchors` |
| The edges that have not expired, and any few of them as a graph | `window` |

Kernels only prune. The ordinary evaluator then tests every condition on what they find, and makes
the rows, so a standing query means just what the same query means on a whole table.
"""
