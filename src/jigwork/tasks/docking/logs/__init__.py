"""Recordings of real robots, read as one stream of records whatever their format."""

from pathlib import Path

from jigwork.core.errors import InputError
from jigwork.tasks.docking.logs.bags import FORMATS, Bag
from jigwork.tasks.docking.logs.carmen import CarmenLog
from jigwork.tasks.docking.logs.records import Log


def open_log(path: str | Path, flaser_fov_deg: float | None = None) -> Log:
    """A folder or a .bag, .db3 or .mcap file is a bag; any other file is a CARMEN log."""
    path = Path(path)
    try:
        size = path.stat().st_size
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if path.is_dir():
        return Bag(path)
    if not path.is_file():
        raise InputError(f"{path}: a log is read twice, so it cannot be a pipe or a device")
    if size == 0:
        raise InputError(f"{path}: the file is empty")
    if path.name == "metadata.yaml":
        return Bag(path.parent)
    return Bag(path) if path.suffix in FORMATS else CarmenLog(path, flaser_fov_deg)
