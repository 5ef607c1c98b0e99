"""The nonlinearities: LeakyReLU inside the score, and the σ of equations 4 to 6 (ELU; ReLU in GCN)."""

from collections.abc import Callable

import numpy as np

from minigat.arrays import Floats, floats
from minigat.jit import empty, inline, kernel

LEAKY_SLOPE = 0.2


@inline
def leaky_relu_forward(z: Floats) -> Floats:
    """Equation 3's nonlinearity: z where it is positive, else 0.2 z."""
    return np.where(z > 0, z, LEAKY_SLOPE * z)


@inline
def leaky_relu_backward(z: Floats, d_out: Floats) -> Floats:
    return np.where(z > 0, d_out, LEAKY_SLOPE * d_out)


def elu_forward(x: Floats) -> Floats:
    """The σ of equation 4:  x where it is positive, else exp(x) − 1."""
    return _each_entry(_elu, x)


@kernel
def _elu(entries: range, x: Floats, out: Floats) -> None:
    for n in entries:
        out[n] = np.where(x[n] > 0, x[n], np.exp(-abs(x[n])) - 1)  # both sides are computed; neither may overflow


def elu_backward(out: Floats, d_out: Floats) -> Floats:
    """The slope is 1 on the right and exp(x) = out + 1 on the left, so the output is all that must be kept."""
    return _each_gradient(_elu_backward, out, d_out)


@kernel
def _elu_backward(entries: range, out: Floats, d_out: Floats, d_x: Floats) -> None:
    for n in entries:
        d_x[n] = d_out[n] * np.where(out[n] > 0, 1, out[n] + 1)


def relu_forward(x: Floats) -> Floats:
    """max(x, 0)."""
    return _each_entry(_relu, x)


@kernel
def _relu(entries: range, x: Floats, out: Floats) -> None:
    for n in entries:
        out[n] = np.maximum(0, x[n])


def relu_backward(out: Floats, d_out: Floats) -> Floats:
    return _each_gradient(_relu_backward, out, d_out)


@kernel
def _relu_backward(entries: range, out: Floats, d_out: Floats, d_x: Floats) -> None:
    for n in entries:
        d_x[n] = np.where(out[n] > 0, d_out[n], 0)


def _each_entry(forward: Callable[..., None], x: Floats) -> Floats:
    x = floats(x, "x")
    out = empty(x.shape, x.dtype)
    forward(range(x.size), x.ravel(), out.ravel())
    return out


def _each_gradient(backward: Callable[..., None], out: Floats, d_out: Floats) -> Floats:
    out = floats(out, "out")
    d_out = floats(d_out, "d_out", out.shape, out.dtype)
    d_x = empty(out.shape, out.dtype)
    backward(range(out.size), out.ravel(), d_out.ravel(), d_x.ravel())
    return d_x
