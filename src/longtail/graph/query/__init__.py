"""The plan that Cypher and Gremlin queries become, and what runs it."""
