"""A kernel means what NumPy means, or is refused with a short message."""

import logging
import textwrap

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import minigat as mg
from minigat.jit import InOrder, kernel

pytestmark = pytest.mark.usefixtures("throwaway_cache")

PARAMETERS = "rows, indptr: Offsets, senders, alpha, Wh, x, mask, counts, bias, W, out, flat, one, total: Total"


def arguments(nodes=40, dtype=np.float64):
    rng = np.random.default_rng(0)
    graph = mg.Graph.from_edges(*rng.integers(nodes - 3, size=(2, 3 * nodes)), nodes, self_loops=False)
    shapes = (graph.num_edges, 2), (nodes, 2, 5), (nodes, 5), (5,), (5, 5), (nodes, 2, 5), (nodes, 5), (nodes,), (2, 5)
    alpha, Wh, x, *others = (rng.standard_normal(shape).astype(dtype) for shape in shapes)
    x[3, 1], x[4, 0], x[5, 4] = np.nan, np.nan, np.inf
    mask, counts = rng.random(nodes) < 0.5, rng.integers(-9, 9, (nodes, 5)).astype(np.int32)
    return [range(nodes), graph.indptr, graph.senders, alpha, Wh, x, mask, counts, *others]


def in_loop(body):
    return "for i in rows:\n" + textwrap.indent(body, "    ")


def on_edges(body):
    return in_loop(
        "for edge in range(indptr[i], indptr[i + 1]):\n    j = senders[edge]\n" + textwrap.indent(body, "    ")
    )


def function_of(kernels, body, **names):
    return kernels.define(f"def f({PARAMETERS}):\n{textwrap.indent(body, '    ')}", **names)


EXPRESSIONS = """
np.tanh(x[i]) + np.minimum(x[i], 0) + x[i] ** 2 + abs(x[i]) ** 1.5 + 2 ** x[i]
np.mean(x[i]) + x[i].min() + np.dot(x[i], Wh[i, 0]) + x[i].std()
np.maximum(x[i], 0) + np.maximum(0, x[i - i, ::-1])
np.max(x[i])
np.min(x[i])
np.argmax(x[i]) + 10 * x[i].argmin()
(x[i] >= 0) * 1 + 2 * (x[i] <= 0.5) + 4 * (x[i] == x[i]) + 8 * (x[i] != x[i])
(x[i] > 0) + (x[i] > 1)
~(x[i] > 0) & (x[i] > -1) | np.isnan(x[i])
np.where(x[i] > 0, 1.0, 0.0) + np.sum(x[i] > 0) + np.where(mask[i], 1, x[i])
Wh[i, 1, :] + Wh[i][0] + Wh[i][1][2] + Wh[i, -1, -2] + x[i, -1] + Wh[-1, 0] + Wh[i, ..., 0].sum()
counts[i] // 4 + counts[i] % -4 + counts[i] / 2 + counts[i] // counts[i, 0]
counts[i] * 2**30 * 4 + counts[i] ** 3
np.clip(x[i], -1, 0.5) + np.sign(x[i]) + np.floor(x[i]) + x[i] % 0.7 + x[i] // -0.3
x[i] @ W + W @ Wh[i, 0] + bias * len(bias)
np.sum(Wh[i], axis=0) + Wh[i].mean(axis=-1)[1] + Wh[i].T[:, 1]
max(x[i, 0], 0) + min(1, x[i, 1], i) + math.exp(Wh[i, 0, 0]) + float(i > 3) + int(Wh[i, 0, 1] * 3)
(x[i] * 2)[i % 5] + np.linalg.norm(Wh[i, 0]) + sum(Wh[i, 1]) + np.finfo(x.dtype).eps
np.log(np.exp(Wh[i, 0] - 720))
1 if 2 < i <= 9 and not mask[i] else x[i]
""".strip().splitlines()

RUN = [
    *(in_loop(f"flat[i] = {expression}") for expression in EXPRESSIONS),
    in_loop("out[i] = Wh[i]"),
    in_loop("out[i] = x[i]"),
    in_loop("out[i] = 0\nout[i, :, 1:4] += Wh[i, :, :3]"),
    in_loop("row = flat[i]\nrow += x[i]"),
    in_loop("old = flat[i]\nflat[i] = x[i]\nout[i, 0] = old"),
    in_loop("old = flat[i].copy()\nflat[i] = x[i]\nout[i, 0] = old"),
    in_loop("old = one[i]\none[i] = 3\nflat[i] = old"),
    in_loop("flat[i], out[i, 0] = out[i, 0], flat[i]"),
    in_loop("flat[i] = flat[i, ::-1]"),
    in_loop("if mask[i]:\n    flat[i] = 1\nelif x[i, 0]:\n    continue\nelse:\n    flat[i] = 2"),
    in_loop("z = np.zeros(x.shape[1])\nfor f in range(4):\n    z[f + 1] += z[f] + x[i, f]\nflat[i] = z"),
    in_loop("n = i\nwhile n > 1:\n    n //= 2\n    one[i] += 1"),
    in_loop("for k, head in enumerate(Wh[i]):\n    out[i, k] = head * k"),
    in_loop("for f in reversed(range(1, 5, 2)):\n    one[i] = one[i] * 2 + f"),
    in_loop("counts[i] = Wh[i, 0] * 5\nmask[i] = x[i, 0]"),
    in_loop("t = 1.0\nfor edge in range(indptr[i], indptr[i + 1]):\n    t += Wh[senders[edge], 0]\none[i] = np.sum(t)"),
    in_loop("t = flat[i]\nfor edge in range(indptr[i], indptr[i + 1]):\n    t += x[senders[edge]]"),
    in_loop("edges = range(indptr[i], indptr[i + 1])\none[i] = len(edges)"),
    in_loop("if i + 1 < len(x):\n    flat[i] = x[i + 1]"),
    on_edges("for k in range(2):\n    if alpha[edge, k] > 0.1:\n        out[i, k] += alpha[edge, k] * Wh[j, k]"),
    on_edges("out[i] += alpha[edge][:, None] * Wh[j]"),
    on_edges("alpha[edge] = dots(Wh[i] + 1, Wh[j])\ntotal[0] -= Wh[j, 1]\ntotal[1, 0] += 1 if mask[j] else 0.5"),
    in_loop("total += Wh[i]"),
    on_edges("out[i, 0] += alpha[edge, 0] * Wh[j, 1] + x[j] * 0.5\n" * 9),  # so long that Python jumps in two steps
]
ONE_THREAD = [
    "for n, i in enumerate(rows):\n    one[i] = n",
    in_loop("one[i] = len(rows)"),
    in_loop("one[i] = i - rows.start"),
    "for i in reversed(rows):\n    one[0] = i",
    in_loop("one[0] += Wh[i, 0, 0]"),
    in_loop("total[0] = np.maximum(total[0], Wh[i, 0])"),
    in_loop("total[0, 0] += 1\none[i] = total[0, 0]"),
    in_loop("total[0] *= 1.0001"),
    "total[0] += 1\n" + in_loop("total[0] += 1"),
    "seen = 0\n" + in_loop("seen += 1\none[i] = seen"),
    "z = np.zeros(5)\n" + in_loop("z[0] += 1\nflat[i] = z"),
    in_loop("if i > 0:\n    one[i] += one[i - 1]"),
    in_loop("if i == 777:\n    break\none[i] = 0"),
    in_loop("one[i] = 0") + "\none[i] = 5",
    in_loop("for j in rows:\n    if j > 2:\n        break\n    one[i] += j"),
    on_edges("out[j] += Wh[i]"),
    on_edges("flat[i] += flat[j] / 9"),
]
REFUSED = {
    "print(x[i])": "cannot print",
    "z = x[i] + 1\ny = z\ny += 1\nflat[i] = z": "another name",
    "z = np.where(mask[i], 1.0, 2.0)\ny = z\ny += 1\none[i] = z": "another name",
    "v = one[i, ...]\nv += 1": "Leave out",
    "z = x[i] + 1\ny = z[:2]\nz += 1\none[i] = y[0]": "another name",
    "one[i] = alpha[indptr[i] : indptr[i + 1]].sum()": "Write a loop",
    "one[i] = sum([v for v in x[i]])": "no lists",
    "try:\n    one[i] = 1\nexcept ValueError:\n    pass": "`try`",
    "flat[i] = np.random.normal(0, 1)": "outside",
    "alpha[range(indptr[i], indptr[i + 1])] = 0": "in a loop",
    "flat[i] = np.sort(x[i])": "do not know `sort`",
    "flat[i] = plain_helper(x[i])": "@inline",
    "flat[i] = x[i] * TABLE": "Pass it in",
    "flat[i] = x[i] * SLPOE": "not defined",
    "if x[i] > 0:\n    flat[i] = 1": "np.where",
    "flat[i] = x[i / 2]": "whole number",
    "flat[i] = x[i, x[i] > 0]": "not an array",
    "flat[i] = x[i] + alpha[i]": "do not broadcast",
    "one[i] = x[i]": "does not fit",
    "one[i] = x[i, 0, 0]": "more indices",
    "np.add(x[i], 1, out=flat[i])": "Leave out",
    "counts[i] += x[i]": "does not fit",
    "indptr[i] = 0": "read-only",
    "return x[i]": "returns nothing",
    "one[i] = one[i - 1]": "-1 is out of range for `one`",
    "flat[i] = x[i + 1]": "40 is out of range for `x`",
    "one[i] = x[i, i]": "5 is out of range",
    "flat[i] = x[counts[i, 0] + 50]": "out of range for `x`",
    "one[i] = 1 / i": "divides by zero",
    "counts[i] = x[i]": "NaN",
    "n = 3\nfor _ in range(9):\n    n *= n\none[i] = n": "64 bits",
    "if i > 3:\n    y = 1\none[i] = y": "`y` has no value",
}


@pytest.mark.parametrize("body", RUN)
def test_it_runs_as_numpy_does_and_on_all_threads(kernels, body, caplog):
    kernels.compare(function_of(kernels, body), arguments(), 1e-9)
    assert "one thread" not in caplog.text


@pytest.mark.parametrize("body", ONE_THREAD)
def test_rows_that_depend_on_each_other_run_in_order(kernels, body, caplog):
    with caplog.at_level(logging.WARNING, "minigat"):
        kernels.compare(function_of(kernels, body), arguments(nodes=3000), 1e-9)
    assert "runs on one thread, because" in caplog.text


def test_rows_that_are_declared_in_order_run_so_without_a_remark(kernels, caplog):
    def running_sum(rows: InOrder, x):
        for i in rows:
            x[i + 1] += x[i]

    with caplog.at_level(logging.WARNING, "minigat"):
        kernels.compare(running_sum, [range(99_999), np.ones(100_000)])
    assert "one thread" not in caplog.text


@pytest.mark.parametrize("body", REFUSED)
def test_a_refusal_quotes_the_line_and_says_what_to_do(kernels, body):
    function = function_of(kernels, in_loop(body), plain_helper=lambda x: x, TABLE=np.ones(5))
    with pytest.raises(mg.MinigatError, match=REFUSED[body]) as refusal:
        kernel(function)(*arguments())
    lines = str(refusal.value).splitlines()
    assert len(lines) == 4 and "gave up" not in lines[2] and "NUMBA_DISABLE_JIT=1" in lines[3]
    assert lines[1].strip() in body


@pytest.mark.parametrize("rows", [range(0, 3000, 2), range(2999, -1, -1), range(7, 2000), range(9, 3), range(0)])
def test_any_range_of_rows(kernels, rows):
    kernels.compare(function_of(kernels, on_edges("out[i] += Wh[j]\ntotal += 1")), [rows, *arguments(3000)[1:]])


def test_float32_meets_other_types_as_in_numpy(kernels):
    f = kernels.define("def f(rows, a, b, s, out):\n out[0, 0], out[0, 1] = (a[0] + s) - 1, (a[0] + b[0]) - 1")
    out = np.empty((1, 2, 3))
    kernel(f)(range(1), np.ones((1, 3), np.float32), np.full((1, 3), 2.0**-40), 2.0**-40, out)
    assert_array_equal(out[0, :, 0], [0, 2.0**-40])


RUNNING_SUM = """
def f(rows, x, out):
    for i in rows:
        for k in range(1, x.shape[1]):
            out[i, k] += x[i, k - 1] + x[0, k]
"""


def test_one_array_as_input_and_output(kernels):
    x = np.random.default_rng(0).standard_normal((5000, 9))
    kernels.compare(kernels.define(RUNNING_SUM), [range(5000), x, x.copy()], 1e-12)
    kernels.compare(kernels.define(RUNNING_SUM), [range(5000), x, x], 1e-12)


def test_each_call_s_arrays_are_checked(kernels):
    f, x = kernel(kernels.define(RUNNING_SUM)), np.zeros((6, 3))
    f(range(3), x[:3], x[3:])
    with pytest.raises(mg.MinigatError, match="shares part of its memory with `x`"):
        f(range(3), x[:3], x[1:])
    with pytest.raises(IndexError, match="3 is out of range for `out`"):
        f(range(4), np.ones((4, 3)), x[:3])
    assert not x[3:].any()
    x.flags.writeable = False
    with pytest.raises(mg.MinigatError, match="`out` is read-only"):
        f(range(3), np.ones((3, 3)), x[3:])


def test_an_array_that_is_used_whole_may_change_its_length(kernels):
    f, out = kernel(kernels.define("def f(rows, w, out):\n for i in rows:\n  out[i] = w.sum()")), np.zeros(2)
    for length in 3, 9, 3:
        f(range(2), np.ones(length), out)
        assert_array_equal(out, length)


@pytest.mark.parametrize("indptr", [[0, 9, 2, 4], [0, 3, 2, 4], [-2, 1, 2, 4], [0, 1, 2, 5], [0, 1, 2]])
def test_wrong_offsets_reach_no_memory_outside_the_array(kernels, indptr):
    source = (
        "def f(rows, indptr: Offsets, e):\n for i in rows:\n  for n in range(indptr[i], indptr[i + 1]):\n   e[n] = 1"
    )
    around = np.zeros(20)
    with pytest.raises(mg.MinigatError, match="must rise|out of range"):
        kernel(kernels.define(source))(range(3), np.array(indptr), around[5:9])
    assert not around[:5].any() and not around[9:].any()


def test_arguments_by_name_and_missing_ones(kernels):
    f = kernel(kernels.define("def f(rows, out: 'Unknown', scale=2.0):\n for i in rows:\n  out[i] = scale"))
    out = np.zeros(3)
    f(range(1), out)
    f(range(1, 2), scale=3, out=out)
    assert_array_equal(out, [2, 3, 0])
    with pytest.raises(mg.MinigatError, match="missing a required argument: 'out'"):
        f(range(3))
    with pytest.raises(mg.MinigatError, match="64 bits"):
        f(range(3), out, 2**64)


HELPERS = """
@inline
def bump(row, by=1.0):
    row += by
    if by > 1:
        return 0.5
    return row

def f(rows, x, out):
    for i in rows:
        out[i] = bump(x[i]) + bump(x[i], by=i)
"""


def test_a_helper_changes_its_argument_as_in_numpy(kernels):
    kernels.compare(kernels.define(HELPERS), [range(4), np.ones((4, 3)), np.ones((4, 3))])
    with pytest.raises(mg.MinigatError, match="row \\+= by\n.*another name"):
        kernel(kernels.define(HELPERS.replace("bump(x[i])", "bump(x[i] + 1)")))(range(4), *np.ones((2, 4, 3)))


def test_a_kernel_from_a_notebook_can_be_sent_to_another_process(kernels):
    f = kernel(kernels.define("def f(rows, out):\n for i in rows:\n  out[i] = i", __name__="__main__"))

    def run():
        f(range(3), out := np.zeros(3))
        return out.tolist()

    assert joblib.Parallel(2)([joblib.delayed(run)()]) == [run()] == joblib.Parallel(2)([joblib.delayed(run)()])
