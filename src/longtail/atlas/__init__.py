"""The atlas: what is related to each item of a log, in one DuckDB file."""
