"""The similarity join, by Pass-Join-K for edits and by prefix filtering for sets."""
