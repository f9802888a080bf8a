"""The logical plan that Cypher and Gremlin both lower to: steps, and the expressions in them.

A step turns a batch of rows into another. One that looks at all its rows, such as `Aggregate` or
`Slice`, treats those of each outer row apart if it stands in a `Subquery` or an `Apply`.
"""

from longtail.graph.query.plan.expressions import *
from longtail.graph.query.plan.nodes import *
from longtail.graph.query.plan.patterns import *
from longtail.graph.query.plan.steps import *
