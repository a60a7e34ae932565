"""The file in which a run keeps its designs, with all that their search needs to go on."""

import hashlib
import json
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from jigwork.core.contracts import Saved
from jigwork.core.errors import InputError
from jigwork.core.files import write_file
from jigwork.core.runs import Run
from jigwork.core.settings import from_table, to_table

FORMAT = 1


def save_designs(run: Run, saved: Saved, progress: dict[str, Any]) -> None:
    """`progress` has the search's `step`, and the run's `seconds`."""
    arrays = {name: np.asarray(array, order="C") for name, array in saved.arrays.items()}
    settings = to_table(run.config.task_config, run.folder)
    notes = json.dumps({"search": saved.notes, "progress": progress, "settings": settings})
    header = {"format": str(FORMAT), "notes": notes, "sha256": _digest(arrays, notes)}
    write_file(run.designs, safetensors.numpy.save(arrays, header))


def load_designs(run: Run) -> tuple[Saved, dict[str, Any]]:
    """What `save_designs` was given."""
    path = run.designs
    if not path.exists():
        raise no_designs(run)
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = file.metadata()
            if (found := int(header["format"])) > FORMAT:
                raise InputError(
                    f"{path}: format is {found}, and this jigwork reads {FORMAT}; upgrade jigwork"
                )
            # Copies, since a search may write to them.
            arrays = {name: np.array(file.get_tensor(name)) for name in file.keys()}  # noqa: SIM118 (no dict)
        # A search's kernels index by these arrays, and check no bounds.
        if header["sha256"] != _digest(arrays, header["notes"]):
            raise ValueError("its checksum is wrong")
    except (OSError, KeyError, TypeError, ValueError, safetensors.SafetensorError) as error:
        raise InputError(
            f"{path}: damaged, or not a file of designs ({error}); restore it, or move it away and run "
            f"`jigwork resume {run.quoted}` to search again"
        ) from None
    notes, task = json.loads(header["notes"]), run.task()
    try:
        task.check_policy(from_table(task.config_type, notes["settings"], path, folder=run.folder))
    except InputError as error:
        raise InputError(f"{run.folder / 'config.toml'}: {error}, or undo any edit to this file") from None
    return Saved(arrays, notes["search"]), notes["progress"]


def no_designs(run: Run) -> InputError:
    """The error for a run that was stopped before it found any."""
    return InputError(f"{run.name} has no designs yet; run `jigwork resume {run.quoted}`")


def _digest(arrays: dict[str, np.ndarray], notes: str) -> str:
    digest = hashlib.sha256(notes.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()
