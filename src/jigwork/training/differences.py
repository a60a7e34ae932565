"""Settings by their dotted names, to say how runs differ."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jigwork.core.config import RunConfig
from jigwork.core.values import printable, show_value

Flat = dict[str, Any]


def flatten(table: Mapping[str, Any], prefix: str = "") -> Flat:
    """Nested tables as one, whose keys are dotted."""
    flat: Flat = {}
    for key, value in table.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


def flat_settings(config: RunConfig, folder: Path) -> Flat:
    """Every setting. A file that `folder` keeps a copy of is known by its content, wherever that lies."""
    flat = flatten(config.to_table(folder))
    for name, value in flat.items():
        if isinstance(value, str) and value.startswith("inputs/") and (folder / value).is_file():
            # A map's picture lies beside its description, under the same stem.
            stem, digest = Path(value).stem, hashlib.sha256()
            for path in sorted(path for path in (folder / value).parent.iterdir() if path.stem == stem):
                digest.update(path.read_bytes())
            flat[name] = f"{Path(value).name} ({digest.hexdigest()[:8]})"
    return flat


def differing(tables: Sequence[Flat]) -> list[str]:
    """The names whose values are not the same in all the tables."""
    names = {name: None for table in tables for name in table}
    return [name for name in names if any(table.get(name) != tables[0].get(name) for table in tables)]


def describe(values: Flat) -> str:
    return ", ".join(f"{printable(name)}={show_value(value)}" for name, value in values.items())
