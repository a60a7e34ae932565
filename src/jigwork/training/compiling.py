"""XLA's options for programs so small that compiling them is much of a short run."""

from typing import Any

import jax


def brisk() -> dict[str, Any]:
    """These halve the time to compile on a CPU, and slow a small network by a tenth."""
    # XLA refuses an option that it has dropped, and these were measured with this version.
    if jax.default_backend() != "cpu" or jax.__version_info__[:2] != (0, 10):
        return {}
    return {"xla_cpu_use_fusion_emitters": False, "xla_llvm_disable_expensive_passes": True}


def once() -> dict[str, Any]:
    """For a program that takes longer to optimise than that would save."""
    return brisk() | {"xla_backend_optimization_level": 0}
