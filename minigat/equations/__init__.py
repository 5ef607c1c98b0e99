"""The paper, one file a step, each forward function directly above its backward.

Sizes: N nodes, E edges, F input features, K heads, F' features a head. Node i receives and node j sends. `d_x` is
the gradient of the loss with respect to x, and has x's shape.

No function changes its arguments. A @kernel is the NumPy that it looks like, compiled and run on several threads;
its `prefetch` lines are hints with no maths.
`dots(a, b)` is a[k] @ b[k] for each head, and `nonzero(values, start, stop)` is a range that skips zeros.
"""

from minigat.equations.activations import (
    elu_backward,
    elu_forward,
    leaky_relu_backward,
    leaky_relu_forward,
    relu_backward,
    relu_forward,
)
from minigat.equations.aggregate import aggregate_backward, aggregate_forward
from minigat.equations.dot_score import dot_score_backward, dot_score_forward
from minigat.equations.dropout import Mask, draw_mask, dropout_backward, dropout_forward
from minigat.equations.edge_score import edge_score_backward, edge_score_forward
from minigat.equations.fixed_weights import constant_weights, gcn_weights, sum_weights
from minigat.equations.gatv2_score import gatv2_score_backward, gatv2_score_forward
from minigat.equations.heads import average_backward, average_forward, concat_backward, concat_forward
from minigat.equations.losses import (
    binary_cross_entropy_backward,
    binary_cross_entropy_forward,
    cross_entropy_backward,
    cross_entropy_forward,
    sigmoid,
    squared_error_backward,
    squared_error_forward,
)
from minigat.equations.maximum import maximum_backward, maximum_forward
from minigat.equations.norms import (
    batch_norm_backward,
    batch_norm_forward,
    batch_statistics,
    layer_norm_backward,
    layer_norm_forward,
)
from minigat.equations.own_term import own_term_backward, own_term_forward
from minigat.equations.pair_score import affinity_backward, affinity_forward, pair_score_backward, pair_score_forward
from minigat.equations.project import project_backward, project_forward
from minigat.equations.readout import readout_backward, readout_forward
from minigat.equations.score import score_backward, score_forward
from minigat.equations.softmax import softmax_backward, softmax_forward
from minigat.equations.sums import add, bias_backward, bias_forward

__all__ = [
    "Mask",
    "add",
    "affinity_backward",
    "affinity_forward",
    "aggregate_backward",
    "aggregate_forward",
    "average_backward",
    "average_forward",
    "batch_norm_backward",
    "batch_norm_forward",
    "batch_statistics",
    "bias_backward",
    "bias_forward",
    "binary_cross_entropy_backward",
    "binary_cross_entropy_forward",
    "concat_backward",
    "concat_forward",
    "constant_weights",
    "cross_entropy_backward",
    "cross_entropy_forward",
    "dot_score_backward",
    "dot_score_forward",
    "draw_mask",
    "dropout_backward",
    "dropout_forward",
    "edge_score_backward",
    "edge_score_forward",
    "elu_backward",
    "elu_forward",
    "gatv2_score_backward",
    "gatv2_score_forward",
    "gcn_weights",
    "layer_norm_backward",
    "layer_norm_forward",
    "leaky_relu_backward",
    "leaky_relu_forward",
    "maximum_backward",
    "maximum_forward",
    "own_term_backward",
    "own_term_forward",
    "pair_score_backward",
    "pair_score_forward",
    "project_backward",
    "project_forward",
    "readout_backward",
    "readout_forward",
    "relu_backward",
    "relu_forward",
    "score_backward",
    "score_forward",
    "sigmoid",
    "softmax_backward",
    "softmax_forward",
    "squared_error_backward",
    "squared_error_forward",
    "sum_weights",
]
