"""A report made of sections alone, and the plain markup that a section can hold."""

import base64
from collections.abc import Sequence
from typing import NamedTuple

from jigwork.core.contracts import Section
from jigwork.report.markup import TEMPLATES


class Row(NamedTuple):
    """Text in a table. `kind` picks its style: warning, ok, or none."""

    cells: Sequence[str]
    kind: str = ""


def table(headings: Sequence[str], rows: Sequence[Row]) -> str:
    """Markup for a `Section`."""
    return TEMPLATES.get_template("table.html").render(headings=headings, rows=rows)


def bullets(items: Sequence[str]) -> str:
    """Markup for a `Section`."""
    return TEMPLATES.get_template("bullets.html").render(items=items)


def gallery(panels: Sequence[tuple[str, str]]) -> str:
    """Markup for a `Section`, from captions and their SVG."""
    return TEMPLATES.get_template("gallery.html").render(panels=panels)


def video(mp4: bytes) -> str:
    """Markup for a `Section`. It holds the whole file, so that the report needs no other."""
    source = f"data:video/mp4;base64,{base64.b64encode(mp4).decode()}"
    return f'<video controls loop muted style="width: 100%" src="{source}"></video>'


def render_sections(title: str, subtitle: str, sections: Sequence[Section]) -> str:
    """One HTML file that needs nothing else."""
    return TEMPLATES.get_template("base.html").render(title=title, subtitle=subtitle, sections=sections)
