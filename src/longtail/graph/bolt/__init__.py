"""A server for Bolt 5, the protocol of Neo4j's drivers.

From the top: `server` accepts clients and gives each a thread. There a `session` answers messages,
by running queries in `transactions`, whose rows `records` encodes. A `channel` carries the
messages, which are `packstream`. One more thread stops queries: see `interruption`.
"""
