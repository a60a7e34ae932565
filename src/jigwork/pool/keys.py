"""The digest under which a result is cached. A change to this encoding needs a new cache format."""

import hashlib
import struct
from typing import Any

import numpy as np

from jigwork.core.errors import InputError


def digest(value: Any, salt: bytes = b"") -> bytes:
    """SHA-256 of a value and its types. Only a dict's order and an array's memory layout are ignored."""
    try:
        return hashlib.sha256(_tagged(b"k", salt) + _encode(value)).digest()
    except RecursionError:
        raise InputError(
            "a pool's content or settings contain themselves, or are nested too deeply"
        ) from None


def _tagged(tag: bytes, body: bytes) -> bytes:
    return tag + struct.pack("<Q", len(body)) + body


def _encode(value: Any) -> bytes:
    # Subclasses are refused, since they may carry more than their base shows: a mask, field names.
    kind = type(value)
    if value is None or kind is bool:
        return _tagged(b"c", repr(value).encode())
    if kind is int:
        return _tagged(b"i", hex(value).encode())
    if kind is float:
        return _tagged(b"f", struct.pack("<d", value))
    if kind is str:
        return _tagged(b"s", value.encode(errors="surrogatepass"))
    if kind is bytes:
        return _tagged(b"b", value)
    if kind in (list, tuple):
        return _tagged(b"l" if kind is list else b"t", b"".join(map(_encode, value)))
    if kind is dict:
        return _tagged(b"d", b"".join(sorted(_encode(key) + _encode(item) for key, item in value.items())))
    if (kind in (np.ndarray, np.memmap) or isinstance(value, np.generic)) and not value.dtype.hasobject:
        form = _encode([repr(value.dtype.descr), value.shape])
        return _tagged(b"g" if isinstance(value, np.generic) else b"a", form + value.tobytes())
    what = "an array of objects" if kind is np.ndarray else f"a {kind.__name__}"
    raise InputError(
        f"a pool's content or settings cannot hold {what}; use bytes, str, numbers, None, NumPy arrays, "
        "and lists, tuples and dicts of those"
    )
