"""A policy as one ONNX graph, and that graph as a controller again."""

import json
import logging
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree

from jigwork.core.contracts import Tree
from jigwork.core.errors import InputError
from jigwork.core.files import write_file
from jigwork.core.runs import Run
from jigwork.learn.checkpoints import named_leaves
from jigwork.learn.policy import Policy, policy_shapes
from jigwork.runtime.model import FORMAT, MEMORY, NEXT_MEMORY, PolicyError, open_model

OPSET = 21


def export_onnx(policy: Policy, run: Run, out: Path) -> None:
    """Inputs are the observation's fields and `memory`; outputs are the action's and `next_memory`.

    `memory` is one vector: zeros at the start of an episode, and after that the last `next_memory`.
    """
    import onnx
    from jax2onnx import to_onnx

    task = run.task()
    observation = task.example_observation()
    memory, unravel = ravel_pytree(policy.start())

    def graph(*inputs: jax.Array) -> tuple[jax.Array, ...]:
        seen = jax.tree.unflatten(jax.tree.structure(observation), inputs[:-1])
        next_memory, action = policy(unravel(inputs[-1]), seen)
        return *jax.tree.leaves(action), ravel_pytree(next_memory)[0]

    logging.getLogger("jax2onnx").setLevel(logging.ERROR)
    model = to_onnx(
        graph,
        [*jax.tree.leaves(observation), memory],
        model_name=run.config.task,
        opset=OPSET,
        input_names=[*named_leaves(observation), MEMORY],
        output_names=[*named_leaves(_action_like(policy, observation)), NEXT_MEMORY],
    )
    metadata = {
        "format": FORMAT,
        "task": run.config.task,
        "jigwork": version("jigwork"),
    } | task.export_metadata()
    onnx.helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items()})
    onnx.checker.check_model(model, full_check=True)
    write_file(out, model.SerializeToString())


def _action_like(policy: Policy, observation: Tree) -> Tree:
    return jax.eval_shape(lambda policy: policy(policy.start(), observation)[1], policy)


class OnnxPolicy:
    """An exported policy, run by onnxruntime wherever a `core.contracts.Controller` goes, `jit` included."""

    def __init__(self, path: str | Path, run: str | Path | Run) -> None:
        """`run` gives the task, whose observations the file must take."""
        run = Run.open(run)
        try:
            self._session, found = open_model(path)
        except PolicyError as error:
            raise InputError(str(error)) from None
        task = run.task()
        for key, wanted in ({"task": run.config.task} | task.export_metadata()).items():
            if found.get(key) != wanted:
                raise InputError(
                    f"{path}: its metadata '{key}' is not that of {run.name}; export that run again"
                )
        self._names = [entry.name for entry in self._session.get_inputs()]
        self._size = self._session.get_inputs()[-1].shape[0]
        self._example = task.example_observation()
        self._action = _action_like(policy_shapes(run), self._example)

    def start(self) -> jax.Array:
        return jnp.zeros(self._size)

    def __call__(self, memory: jax.Array, observation: Tree) -> tuple[jax.Array, Tree]:
        shapes = [*jax.tree.leaves(self._action), jax.ShapeDtypeStruct(memory.shape, memory.dtype)]
        # A simulator may leave out what only a robot has to tell.
        inputs = (named_leaves(self._example) | named_leaves(observation)).values()
        *action, memory = jax.pure_callback(self._infer, shapes, *inputs, memory, vmap_method="sequential")
        return memory, jax.tree.unflatten(jax.tree.structure(self._action), action)

    def _infer(self, *inputs: Any) -> list[np.ndarray]:
        return self._session.run(None, dict(zip(self._names, map(np.asarray, inputs), strict=True)))
