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
from jigwork.core.spaces import OBSERVATION
from jigwork.learn.checkpoints import named_leaves
from jigwork.learn.policy import Policy, policy_shapes
from jigwork.runtime.model import FORMAT, MEMORY, NEXT_MEMORY, PolicyError, open_model

OPSET = 21


def export_onnx(policy: Policy, run: Run, out: Path) -> None:
    """Inputs are the observation's fields and `memory`; outputs are the action's and `next_memory`.

    `memory` is one vector: zeros at the start of an episode, and after that the last `next_memory`. A
    policy that remembers nothing has neither.
    """
    import onnx
    from jax2onnx import to_onnx

    task = run.task()
    observation = task.example_observation()
    memory, unravel = ravel_pytree(policy.start())
    shown, remembers = named_leaves(observation, OBSERVATION), memory.size > 0

    def graph(*inputs: jax.Array) -> tuple[jax.Array, ...]:
        seen = jax.tree.unflatten(jax.tree.structure(observation), inputs[: len(shown)])
        next_memory, action = policy(unravel(inputs[-1]) if remembers else policy.start(), seen)
        return *jax.tree.leaves(action), *[ravel_pytree(next_memory)[0] for _ in range(remembers)]

    logging.getLogger("jax2onnx").setLevel(logging.ERROR)
    model = to_onnx(
        graph,
        [*shown.values(), *[memory] * remembers],
        model_name=run.config.task,
        opset=OPSET,
        input_names=[*shown, *[MEMORY] * remembers],
        output_names=[*named_leaves(_action_like(policy, observation), "action"), *[NEXT_MEMORY] * remembers],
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
        run.require_policy()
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
        self._size = self._session.get_inputs()[-1].shape[0] if MEMORY in self._names else 0
        self._example = task.example_observation()
        self._action = _action_like(policy_shapes(run), self._example)

    def start(self) -> jax.Array:
        return jnp.zeros(self._size)

    def __call__(self, memory: jax.Array, observation: Tree) -> tuple[jax.Array, Tree]:
        shapes, structure = jax.tree.flatten(self._action)
        shapes += [jax.ShapeDtypeStruct(memory.shape, memory.dtype)] * bool(self._size)
        # A simulator may leave out what only a robot has to tell.
        known = named_leaves(self._example, OBSERVATION) | named_leaves({OBSERVATION: observation})
        known |= named_leaves(observation) | {MEMORY: memory}
        inputs = [known[name] for name in self._names]
        outputs = jax.pure_callback(self._infer, shapes, *inputs, vmap_method="sequential")
        action = jax.tree.unflatten(structure, outputs[:-1] if self._size else outputs)
        return outputs[-1] if self._size else memory, action

    def _infer(self, *inputs: Any) -> list[np.ndarray]:
        return self._session.run(None, dict(zip(self._names, map(np.asarray, inputs), strict=True)))
