"""Replace a hand-written engineering heuristic with a learned policy, prove it better, and ship it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jigwork.core.errors import InputError, JigworkError
    from jigwork.export import export_run
    from jigwork.export.onnx import OnnxPolicy
    from jigwork.learn.policy import load_policy
    from jigwork.training.comparison import compare
    from jigwork.training.evaluation import evaluate
    from jigwork.training.runs import resume, train
    from jigwork.training.sweeps.start import resume_sweep, sweep

__all__ = [
    "InputError",
    "JigworkError",
    "OnnxPolicy",
    "compare",
    "evaluate",
    "export_run",
    "load_policy",
    "resume",
    "resume_sweep",
    "sweep",
    "train",
]

_HOMES = {
    "InputError": "core.errors",
    "JigworkError": "core.errors",
    "OnnxPolicy": "export.onnx",
    "compare": "training.comparison",
    "evaluate": "training.evaluation",
    "export_run": "export",
    "load_policy": "learn.policy",
    "resume": "training.runs",
    "resume_sweep": "training.sweeps.start",
    "sweep": "training.sweeps.start",
    "train": "training.runs",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'jigwork' has no attribute {name!r}")
    return getattr(import_module(f"jigwork.{_HOMES[name]}"), name)
