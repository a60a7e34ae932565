"""Trees of arrays in safetensors files, each array under its path in the tree."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors
import safetensors.numpy

from jigwork.core.contracts import Tree
from jigwork.core.errors import InputError
from jigwork.core.files import write_file


def named_leaves(tree: Tree, alone: str = "") -> dict[str, Any]:
    """The leaves of a tree by their dotted paths, in the tree's order. A lone array is called `alone`."""
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator=".") or alone: leaf for path, leaf in leaves}


def save_tree(path: Path, tree: Tree, notes: dict[str, Any]) -> None:
    """Save the arrays of `tree`, and `notes` as JSON beside them."""
    arrays = {name: np.asarray(as_stored(leaf), order="C") for name, leaf in named_leaves(tree).items()}
    write_file(path, safetensors.numpy.save(arrays, {"notes": json.dumps(notes)}))


def _is_key(leaf: Any) -> bool:
    return hasattr(leaf, "dtype") and jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def as_stored(leaf: Any) -> Any:
    """A random key, which an environment may keep in its state, is stored as its words."""
    return jax.random.key_data(leaf) if _is_key(leaf) else leaf


def as_restored(array: Any, like: Any) -> Any:
    if not _is_key(like):
        return array
    return jax.random.wrap_key_data(array, impl=jax.random.key_impl(jax.numpy.zeros((), like.dtype)))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            yield file
    except (OSError, KeyError, TypeError, ValueError, safetensors.SafetensorError) as error:
        raise InputError(f"{path}: damaged, or not a checkpoint of this run ({error})") from None


def load_notes(path: Path) -> dict[str, Any]:
    """The notes that were saved with a tree."""
    with _opened(path) as file:
        return json.loads(file.metadata()["notes"])


def load_arrays(path: Path, prefix: str) -> dict[str, np.ndarray]:
    """The arrays under `prefix`, whatever their shapes, by the rest of their names."""
    with _opened(path) as file:
        names = [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118 (it is no dict)
        return {name.removeprefix(prefix): np.array(file.get_tensor(name)) for name in names}


def load_tree(path: Path, like: Tree, prefix: str) -> Tree:
    """The tree saved under `prefix`. `like` gives the structure, shapes and types."""
    with _opened(path) as file:
        arrays = {name: file.get_tensor(prefix + name) for name in named_leaves(like)}
    for name, leaf in named_leaves(like).items():
        wanted = jax.eval_shape(as_stored, leaf) if _is_key(leaf) else leaf
        if (arrays[name].shape, arrays[name].dtype) != (wanted.shape, wanted.dtype):
            raise InputError(
                f"{path}: {name} has shape {arrays[name].shape}, but the run's config.toml implies "
                f"{wanted.shape}; undo any edit to that file"
            )
    tree = jax.tree.unflatten(jax.tree.structure(like), jax.device_put(list(arrays.values())))
    return jax.tree.map(as_restored, tree, like)
