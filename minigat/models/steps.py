"""The record through which a layer calls its equations, so that any of them can be watched or exchanged."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from minigat import equations

Step: TypeAlias = Callable[..., Any]


class Steps(NamedTuple):
    """`Steps(softmax_forward=mine)` is the engine with one equation replaced. Pass it as `steps=`.

    A step is called with positional arguments, as the function of that name in `minigat.equations` takes them.
    """

    project_forward: Step = equations.project_forward
    project_backward: Step = equations.project_backward
    score_forward: Step = equations.score_forward
    score_backward: Step = equations.score_backward
    softmax_forward: Step = equations.softmax_forward
    softmax_backward: Step = equations.softmax_backward
    aggregate_forward: Step = equations.aggregate_forward
    aggregate_backward: Step = equations.aggregate_backward
    concat_forward: Step = equations.concat_forward
    concat_backward: Step = equations.concat_backward
    average_forward: Step = equations.average_forward
    average_backward: Step = equations.average_backward
    elu_forward: Step = equations.elu_forward
    elu_backward: Step = equations.elu_backward
    relu_forward: Step = equations.relu_forward
    relu_backward: Step = equations.relu_backward
    dropout_forward: Step = equations.dropout_forward
    dropout_backward: Step = equations.dropout_backward
    bias_forward: Step = equations.bias_forward
    bias_backward: Step = equations.bias_backward
    add: Step = equations.add
    edge_score_forward: Step = equations.edge_score_forward
    edge_score_backward: Step = equations.edge_score_backward
    gatv2_score_forward: Step = equations.gatv2_score_forward
    gatv2_score_backward: Step = equations.gatv2_score_backward
    dot_score_forward: Step = equations.dot_score_forward
    dot_score_backward: Step = equations.dot_score_backward
    cross_entropy_forward: Step = equations.cross_entropy_forward
    cross_entropy_backward: Step = equations.cross_entropy_backward
    binary_cross_entropy_forward: Step = equations.binary_cross_entropy_forward
    binary_cross_entropy_backward: Step = equations.binary_cross_entropy_backward
    squared_error_forward: Step = equations.squared_error_forward
    squared_error_backward: Step = equations.squared_error_backward
    draw_mask: Step = equations.draw_mask
    maximum_forward: Step = equations.maximum_forward
    maximum_backward: Step = equations.maximum_backward
    own_term_forward: Step = equations.own_term_forward
    own_term_backward: Step = equations.own_term_backward
    layer_norm_forward: Step = equations.layer_norm_forward
    layer_norm_backward: Step = equations.layer_norm_backward
    batch_statistics: Step = equations.batch_statistics
    batch_norm_forward: Step = equations.batch_norm_forward
    batch_norm_backward: Step = equations.batch_norm_backward
    readout_forward: Step = equations.readout_forward
    readout_backward: Step = equations.readout_backward

    @property
    def replaced(self) -> list[str]:
        """The names of the steps that are not the engine's own."""
        return [name for name, step in self._asdict().items() if step is not self._field_defaults[name]]


ENGINE = Steps()  # every step is the function of the same name in minigat.equations
