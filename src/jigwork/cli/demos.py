"""What the commands that run a demonstration share: their options, their progress and their figures."""

import argparse
import json
from collections.abc import Callable
from typing import Any

from rich.console import Console
from rich.progress import Progress

from jigwork.cli.tables import print_table
from jigwork.core.values import printable


def add_demo_options(parser: argparse.ArgumentParser, video_name: str) -> None:
    video = parser.add_mutually_exclusive_group()
    video.add_argument("--out", metavar="FILE.mp4", help=f"default: {video_name}.mp4")
    video.add_argument("--no-video", action="store_true", help="print the figures only")
    parser.add_argument("--device", default="cpu", choices=("cpu", "cuda"), help="default: cpu")
    parser.add_argument("--json", action="store_true", help="print one JSON object in place of the table")


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return f"{value:,}" if type(value) is int else printable(value)


def show_demo(options: argparse.Namespace, video_name: str, run: Callable[..., dict[str, Any]]) -> None:
    """`run` takes `out`, `device` and `progress`, and gives the figures."""
    console = Console(stderr=True)
    with Progress(
        console=console, transient=True, disable=not console.is_terminal, refresh_per_second=2
    ) as bar:
        task = bar.add_task("", total=1)
        summary = run(
            out=None if options.no_video else options.out or f"{video_name}.mp4",
            device=options.device,
            progress=lambda doing, share: bar.update(task, description=doing, completed=share),
        )
    if options.json:
        print(json.dumps(summary))
    else:
        print_table(
            [(key.replace("_", " "), _shown(value)) for key, value in summary.items() if value is not None]
        )
