"""One step of Adam, shared by everything that learns by gradient."""

import jax
import optax
from jaxtyping import Array

from jigwork.core.contracts import Tree

# On one flat vector Adam is three kernels, not three for each array.
_ADAM = optax.flatten(optax.scale_by_adam())


def start_descent(weights: Tree) -> Tree:
    """The optimiser's state for `weights`."""
    return _ADAM.init(weights)


def descend(weights: Tree, gradient: Tree, moments: Tree, rate: Array) -> tuple[Tree, Tree]:
    """The next weights and optimiser state."""
    direction, moments = _ADAM.update(gradient, moments)
    return jax.tree.map(lambda weight, change: weight - rate * change, weights, direction), moments
