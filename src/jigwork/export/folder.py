"""Writing an exported folder whole or not at all, and never over anything that is a user's."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from jigwork.core.errors import InputError, JigworkError
from jigwork.core.files import PARTIAL, write_file

SEAL = ".jigwork-export"
"""Holds the digest of the other files, by which an untouched export is known."""


def digest(files: Mapping[str, bytes]) -> str:
    """Of the files' names and contents."""
    lines = (f"{hashlib.sha256(files[name]).hexdigest()} {name}\n" for name in sorted(files))
    return hashlib.sha256(os.fsencode("".join(lines))).hexdigest()


def require_replaceable(out: Path) -> None:
    """Refuse anything but a free name, an empty folder, or an export as it was written."""
    try:
        if not out.exists():
            return
        if not out.is_dir():
            raise InputError(f"{out} is a file, and this export is a folder; give another --out")
        if Path.cwd().is_relative_to(out.resolve()):
            raise InputError(
                f"{out} holds the working directory; give a new folder, such as {out / 'export'}"
            )
        if any(out.iterdir()) and not _is_untouched(out):
            raise InputError(
                f"{out} holds files that an export did not write, or that have changed since; "
                "give a new or empty folder as --out"
            )
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}; give another --out") from None


def _is_untouched(folder: Path) -> bool:
    if not (folder / SEAL).is_file():
        return False
    files = {}
    for path in folder.rglob("*"):
        if path.is_symlink() or not (path.is_dir() or path.is_file()):
            return False
        is_cache = path.parent.name == "__pycache__" and path.suffix == ".pyc"  # pip leaves one.
        if path.is_file() and not is_cache:
            files[path.relative_to(folder).as_posix()] = path.read_bytes()
    return files.pop(SEAL) == digest(files).encode()


def write_folder(out: Path, files: Mapping[str, bytes]) -> None:
    """Fill a folder beside `out`, and rename it."""
    target = out.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(PARTIAL, ".", target.parent))
        new, old = scratch / "new", scratch / "old"
        try:
            for name, content in {**files, SEAL: digest(files).encode()}.items():
                write_file(new / name, content)
            require_replaceable(out)  # It may have changed while the files were made.
            if target.exists():
                target.rename(old)
            new.rename(target)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)
            shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        raise JigworkError(f"cannot write {out}: {error.strerror}") from None
