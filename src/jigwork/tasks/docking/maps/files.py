"""A ROS map's YAML file and image, read to the grid that Nav2's map server (Jazzy and later) publishes."""

import hashlib
import io
import warnings
from collections import Counter
from dataclasses import dataclass, fields
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
import yaml
from jaxtyping import Bool, Int8, UInt8
from PIL import Image, UnidentifiedImageError
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from jigwork.core.errors import InputError
from jigwork.core.files import write_file
from jigwork.core.settings import from_table, read_small_file, settings

UNKNOWN, FREE, OCCUPIED = -1, 0, 100
MAX_CELLS = 8192**2
FORMATS = ("PPM", "PNG", "BMP", "JPEG", "TIFF", "GIF")
"""Pillow's names; its PPM covers PGM and PBM."""

_Number = Annotated[float, Field(allow_inf_nan=False)]
_Threshold = Annotated[float, Field(ge=0, le=1)]


def _pose(numbers: tuple[float, ...]) -> tuple[float, ...]:
    if len(numbers) != 3:
        raise ValueError(f"must be [x, y, yaw], not {len(numbers)} numbers")
    return numbers


@settings
class Header:
    """The YAML file. Values arrive as text, as they do in yaml-cpp, so `5e-2` and `"0.05"` are numbers."""

    image: Annotated[str, Field(min_length=1)]
    resolution: Annotated[float, Field(ge=0.001, le=1)]
    origin: Annotated[tuple[_Number, ...], AfterValidator(_pose)]
    negate: bool
    occupied_thresh: _Threshold
    free_thresh: _Threshold
    mode: Annotated[Literal["trinary", "scale", "raw"], BeforeValidator(lambda m: str(m).lower())] = "trinary"

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.free_thresh > self.occupied_thresh:
            raise ValueError(
                f"free_thresh ({self.free_thresh}) is above occupied_thresh ({self.occupied_thresh}); "
                "swap them"
            )
        return self


@dataclass(frozen=True, eq=False)
class OccupancyMap:
    """What a `nav_msgs/OccupancyGrid` holds."""

    header: Header
    cells: Int8[np.ndarray, "rows columns"]
    """-1 for unknown, else 0 to 100. Row 0 is the image's bottom row, and its first corner is the origin."""

    @property
    def free(self) -> Bool[np.ndarray, "rows columns"]:
        return (self.cells >= FREE) & (self.cells <= self._levels[0])

    @property
    def occupied(self) -> Bool[np.ndarray, "rows columns"]:
        return self.cells >= self._levels[1]

    @property
    def _levels(self) -> tuple[int, int]:
        """The highest free value and the lowest occupied one. Only raw values are not thresholded yet."""
        if self.header.mode != "raw":
            return FREE, OCCUPIED
        free = round(100 * self.header.free_thresh)
        return min(free, OCCUPIED - 1), min(max(round(100 * self.header.occupied_thresh), free + 1), OCCUPIED)


def read_map(path: str | Path) -> OccupancyMap:
    """The map that a YAML file describes. Files with unchanged content give the same object."""
    path = Path(path).expanduser()
    header = _read_header(path)
    image = path.parent / header.image
    try:
        with warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning):
            with Image.open(image, formats=FORMATS) as opened:
                if opened.width * opened.height > MAX_CELLS:
                    raise Image.DecompressionBombError
            with image.open("rb") as file:
                found = _decode(header, image, hashlib.file_digest(file, "sha256").digest())
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise InputError(
            f"{path}: image: {image} has more than the {MAX_CELLS:,} cells that a map may have; "
            "crop it to the area around the carts"
        ) from None
    except UnidentifiedImageError:
        raise InputError(f"{path}: image: {image} is not a PGM, PNG, BMP, JPEG, TIFF or GIF image") from None
    except (OSError, ValueError, SyntaxError) as error:  # Pillow's decoders raise all three.
        cause = getattr(error, "strerror", None) or f"it is damaged, cut short or of an odd kind ({error})"
        raise InputError(f"{path}: image: cannot read {image}: {cause}") from None
    _refuse_mask(found, path)
    return found


def write_map(occupancy: OccupancyMap, path: Path) -> None:
    """Write a YAML file and a PNG beside it, which read back to the same cells and the same free ones."""
    header, image, content = occupancy.header, path.with_name("cells.png"), io.BytesIO()
    Image.fromarray(occupancy.cells[::-1].view(np.uint8)).save(content, "PNG")
    write_file(image, content.getvalue())
    free, occupied = occupancy._levels
    table = {
        "image": image.name,
        "mode": "raw",
        "resolution": header.resolution,
        "origin": list(header.origin),
        "negate": 0,
        "free_thresh": free / 100,
        "occupied_thresh": occupied / 100,
    }
    write_file(path, yaml.safe_dump(table, default_flow_style=None, sort_keys=False).encode())


def _read_header(path: Path) -> Header:
    if path.suffix.lower() in {".pgm", ".png", ".bmp"}:
        raise InputError(f"{path}: this is a map's image; give the YAML file that names it")
    content = read_small_file(path)
    try:
        table, node = yaml.load(content, yaml.BaseLoader), yaml.compose(content, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}: not valid YAML{line}: {error.problem}") from None
    except yaml.YAMLError:
        raise InputError(f"{path}: not UTF-8 text; give the map's YAML file, saved as UTF-8") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply to be a map's YAML file") from None
    names = [field.name for field in fields(Header)]
    if not isinstance(node, yaml.MappingNode):
        raise InputError(f"{path}: not a map's YAML file, which has the keys {', '.join(names)}")
    for name, count in Counter(key.value for key, _ in node.value).items():
        if count > 1 and name in names:
            raise InputError(f"{path}: {name}: is given {count} times; keep one")
    # Nav2 ignores other keys, and tools do add their own.
    return from_table(Header, {name: table[name] for name in names if name in table}, path)


@lru_cache(maxsize=2)
def _decode(header: Header, path: Path, digest: bytes) -> OccupancyMap:
    """`digest` keeps the cache from answering for a file that has changed."""
    with Image.open(path, formats=FORMATS) as image:
        grey, is_opaque = _shades(image)
    cells = _values(header)[grey]
    if header.mode != "raw" and is_opaque is not None:
        cells[~is_opaque] = UNKNOWN
    cells = cells[::-1]
    cells.flags.writeable = False
    return OccupancyMap(header, cells)


def _shades(image: Image.Image) -> tuple[UInt8[np.ndarray, "h w"], Bool[np.ndarray, "h w"] | None]:
    """Eight-bit grey as GraphicsMagick gives it to Nav2, and which pixels are opaque if any may not be."""
    if image.mode == "F":
        raise ValueError("its pixels are floating-point numbers; save it with 8 or 16 bits")
    if image.mode.startswith("I"):
        deep, clear = np.asarray(image), image.info.get("transparency")
        return (deep // 257).astype(np.uint8), None if clear is None else deep != clear
    is_opaque = None
    if image.has_transparency_data:
        image = image.convert("RGBA")
        is_opaque = np.asarray(image.getchannel("A")) == 255
    if image.mode in ("1", "L"):
        return np.asarray(image.convert("L")), is_opaque
    # Rec. 601 luma, rounded at 16 bits and then cut to 8. Pillow's rounds at 8, and is often one higher.
    luma = np.zeros((image.height, image.width), np.uint32)
    for weight, channel in zip((299, 587, 114), image.convert("RGB").split(), strict=True):
        luma += np.uint32(weight) * np.asarray(channel)
    return ((luma + 1) // 1000).astype(np.uint8), is_opaque


def _values(header: Header) -> Int8[np.ndarray, "256"]:
    """The cell for each grey. Nav2 works in single precision, which decides a grey right on a threshold."""
    grey = np.arange(256)
    if header.mode == "raw":
        return np.where(grey <= OCCUPIED, grey, UNKNOWN).astype(np.int8)
    shade = grey.astype(np.float32) / np.float32(255)
    darkness = shade if header.negate else 1 - shade
    free, occupied = np.float32(header.free_thresh), np.float32(header.occupied_thresh)
    values = np.where(darkness <= free, FREE, np.where(darkness >= occupied, OCCUPIED, UNKNOWN))
    if header.mode == "scale":
        between, span = values == UNKNOWN, np.float32(header.occupied_thresh - header.free_thresh)
        values[between] = np.floor((darkness[between] - free) / span * 100 + 0.5)
    return values.astype(np.int8)


def _refuse_mask(found: OccupancyMap, path: Path) -> None:
    header = found.header
    if header.mode == "scale" and (header.free_thresh, header.occupied_thresh) == (0, 1):
        graded = np.mean((found.cells > FREE) & (found.cells < OCCUPIED))
        if graded:
            raise InputError(
                f"{path}: mode: scale with free_thresh 0 and occupied_thresh 1 makes a speed mask, whose "
                f"greys ({graded:.0%} of this one) are speed limits and not obstacles; give the occupancy "
                "map that it belongs to"
            )
