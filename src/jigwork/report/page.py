"""The evaluation report: one HTML file that needs nothing else."""

from collections.abc import Mapping, Sequence
from typing import Any

from jigwork.core.contracts import Metric, Section
from jigwork.report.markup import TEMPLATES
from jigwork.report.plots import learning_curve
from jigwork.report.statistics import Estimate, format_estimate


def render_page(
    title: str,
    subtitle: str,
    metrics: Sequence[Metric],
    estimates: Mapping[str, Mapping[str, Estimate]],
    sections: Sequence[Section],
    history: list[dict[str, Any]],
) -> str:
    """The table of `estimates` by contender, the task's sections, and the learning curve."""
    rows = [(m, [format_estimate(found[m.name], m.is_rate) for found in estimates.values()]) for m in metrics]
    curves = [learning_curve(history, metrics[0])] if history else []
    return TEMPLATES.get_template("page.html").render(
        title=title, subtitle=subtitle, contenders=list(estimates), rows=rows, sections=[*sections, *curves]
    )
