"""The build backend of an exported robot package: it zips `src/` into a wheel.

It is copied into each export, so that pip needs no build tool and no network for it. A robot often has no
network, and Ubuntu 22.04's setuptools cannot read a project from pyproject.toml.
"""

import base64
import hashlib
import zipfile
from email import message_from_bytes
from pathlib import Path

_WHEEL = b"Wheel-Version: 1.0\nGenerator: jigwork\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    """The hook of PEP 517."""
    here = Path(__file__).parent
    source = here.parent / "src"
    files = {
        path.relative_to(source).as_posix(): path.read_bytes()
        for path in sorted(source.rglob("*"))
        if path.is_file() and path.suffix != ".pyc"
    }
    about = {name: (here / name).read_bytes() for name in ("METADATA", "entry_points.txt")} | {
        "WHEEL": _WHEEL
    }
    stem = f"jigwork_robot-{message_from_bytes(about['METADATA'])['Version']}"
    files |= {f"{stem}.dist-info/{name}": content for name, content in about.items()}
    record = f"{stem}.dist-info/RECORD"
    rows = [f"{name},sha256={_hash(content)},{len(content)}\n" for name, content in files.items()]
    files[record] = "".join([*rows, f"{record},,\n"]).encode()
    wheel = f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(Path(wheel_directory) / wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return wheel


def _hash(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
