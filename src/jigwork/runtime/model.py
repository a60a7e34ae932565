"""An exported policy, opened in onnxruntime."""

import json
from pathlib import Path
from typing import Any

import onnxruntime

FORMAT = 1
MEMORY, NEXT_MEMORY = "memory", "next_memory"


class PolicyError(ValueError):
    """A file is not a policy that can run here."""


def open_model(policy: str | Path | bytes) -> tuple[onnxruntime.InferenceSession, dict[str, Any]]:
    """A session for an ONNX file or its content, and the metadata that `jigwork export` wrote into it."""
    name = "the policy" if isinstance(policy, bytes) else policy
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    try:
        content = policy if isinstance(policy, bytes) else Path(policy).read_bytes()
        session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    except OSError as error:
        raise PolicyError(f"{name}: {error.strerror}") from None
    except Exception as error:  # onnxruntime's errors share no other base.
        raise PolicyError(f"{name}: not an ONNX model that onnxruntime can load ({error})") from None
    texts = session.get_modelmeta().custom_metadata_map
    if "jigwork" not in texts:
        raise PolicyError(f"{name}: it has no jigwork metadata; make it with `jigwork export RUN --to onnx`")
    if texts.get("format") != str(FORMAT):
        raise PolicyError(
            f"{name}: format is {texts.get('format')}, and this jigwork reads {FORMAT}; upgrade it"
        )
    return session, {key: json.loads(text) for key, text in texts.items()}
