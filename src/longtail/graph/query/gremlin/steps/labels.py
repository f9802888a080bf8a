"""The steps that change a vertex's labels.

As in TinkerPop, labels are fixed by default. `g.with('multilabel')` lets them change.
"""

from longtail.graph.query import plan
from longtail.graph.query.gremlin.builder import PlanBuilder, builtin, lowers
from longtail.graph.query.gremlin.functions.merging import NEEDS_MULTILABEL
from longtail.graph.query.gremlin.parser import GremlinStep
from longtail.graph.query.gremlin.steps.writes import labels_of


@lowers("addLabel", "dropLabel", "dropLabels")
def _change_labels(builder: PlanBuilder, step: GremlinStep) -> None:
    if not builder.shared.is_multilabel:
        raise step.diagnostic(NEEDS_MULTILABEL)
    if step.name == "dropLabels":
        builder.constants(step, step.arguments, ())
        labels = plan.call("labels", builder.value, at=step.at)
    elif step.arguments:
        labels = builtin("label_list", labels_of(builder, step, step.arguments), at=step.at)
    else:
        raise step.diagnostic("needs a label.")
    action = "add" if step.name == "addLabel" else "remove"
    change = plan.Change(builder.value, "labels", action, builder.hold(labels), step.at)
    builder.steps.append(plan.Update((change,)))
