"""Flags from settings classes. A command's own few options are read first, since they decide the rest."""

import argparse
import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import tyro
from tyro.constructors import ConstructorRegistry, PrimitiveConstructorSpec, PrimitiveTypeInfo

from jigwork.cli.main import COMMANDS
from jigwork.core import registry
from jigwork.core.config import SHARED, RunConfig, read_task_config
from jigwork.core.errors import InputError
from jigwork.core.settings import File
from jigwork.core.values import read_value

_FILES = ConstructorRegistry()


@_FILES.primitive_rule
def _by_file(info: PrimitiveTypeInfo) -> PrimitiveConstructorSpec | None:
    """Settings with a file format of their own take one flag: the file."""
    kind: Any = info.type
    if not (dataclasses.is_dataclass(kind) and hasattr(kind, "load")):
        return None
    return PrimitiveConstructorSpec(
        nargs=1,
        metavar="FILE",
        instance_from_str=lambda words: kind.load(words[0]),
        is_instance=lambda value: isinstance(value, kind),  # type: ignore[arg-type]
        str_from_instance=lambda _: ["unchanged"],
    )


@_FILES.primitive_rule
def _file_or_none(info: PrimitiveTypeInfo) -> PrimitiveConstructorSpec | None:
    if info.type not in (File | None, Path | None):
        return None
    return PrimitiveConstructorSpec(
        nargs=1,
        metavar="FILE|none",
        instance_from_str=lambda words: None if words[0].lower() == "none" else Path(words[0]),
        is_instance=lambda value: isinstance(value, Path | None),
        str_from_instance=lambda value: [str(value or "none")],
    )


@_FILES.primitive_rule
def _options(info: PrimitiveTypeInfo) -> PrimitiveConstructorSpec | None:
    if info.type != dict[str, Any]:
        return None
    return PrimitiveConstructorSpec(
        nargs="*",
        metavar="KEY=VALUE ...",
        instance_from_str=lambda words: dict(map(key_and_value, words)),
        is_instance=lambda value: isinstance(value, dict),
        str_from_instance=lambda table: [f"{key}={json.dumps(value)}" for key, value in table.items()],
    )


def key_and_value(word: str) -> tuple[str, Any]:
    """KEY=VALUE, where the value is TOML's or Python's, or else plain text."""
    key, equals, text = word.partition("=")
    if not equals:
        raise ValueError(f"'{word}' must be KEY=VALUE")
    return key, read_value(text)


def command_parser(command: str, first: str) -> argparse.ArgumentParser:
    """A parser for a command's own options, which come after its TASK or RUN."""
    parser = argparse.ArgumentParser(
        prog=f"jigwork {command}", description=COMMANDS[command], add_help=False, allow_abbrev=False
    )
    parser.add_argument(
        first,
        metavar=first.upper(),
        nargs="?",
        help="a run folder, or builtin:NAME"
        if first == "run"
        else "such as docking, circuits, gym:CartPole-v1 or gym:module:factory",
    )
    parser.add_argument(
        "-h", "--help", action="store_true", help=f"show the options; after {first.upper()}, its settings too"
    )
    return parser


def parse_own(
    parser: argparse.ArgumentParser, first: str, argv: list[str]
) -> tuple[argparse.Namespace, list[str]]:
    """The command's own options, and the words that are left for `parse_settings`."""
    options, rest = parser.parse_known_args(argv)
    given = getattr(options, first)
    if given and rest and rest[0] in argv[: argv.index(given)]:
        parser.error(f"{first.upper()} must come before {rest[0]}")
    if options.help:
        parser.print_help()
        rest.append("--help")
    if given is None:
        if options.help:
            parser.exit()
        parser.error(f"{first.upper()} is missing")
    return options, rest


def parse_settings(prog: str, words: list[str], task: Any, **others: Any) -> Mapping[str, Any]:
    """Lay flags over settings. The task's have no prefix (`--rig`); others have one (`--sac.discount`)."""
    sections = {"task": task} | others
    if not words:
        return sections
    fields = [(name, type(value)) for name, value in others.items()]
    flags = dataclasses.make_dataclass(
        "Settings", [("task", Annotated[type(task), tyro.conf.arg(name="")]), *fields]
    )
    return vars(
        tyro.cli(flags, args=words, default=flags(**sections), prog=prog, description="", registry=_FILES)
    )


def training_settings(
    prog: str, task: str, path: Path | None, learner: str | None, words: list[str]
) -> dict[str, Any]:
    """Arguments for `train`. The task's flags are read first, since they decide the learner's defaults."""
    prog, sections, own, is_own = f"{prog} {task}", (*registry.names("learner"), *SHARED), [], True
    for word in words:
        if word.startswith("--"):
            is_own = word != "--help" and not word.startswith(tuple(f"--{name}." for name in sections))
        own += [word] * is_own
    task_config = parse_settings(prog, own, read_task_config(path, task))["task"]
    base = RunConfig.read(path, task, learner, registry.make_task(task, task_config))
    for name in registry.names("learner"):
        if name != base.learner and any(word.startswith(f"--{name}.") for word in words):
            raise InputError(
                f"the learner is {base.learner}; to use the settings of {name}, add --learner {name}"
            )
    chosen = dict(parse_settings(prog, words, task_config, **base.sections))
    return {
        "task_config": chosen.pop("task"),
        "learner": base.learner,
        "learner_config": chosen.pop(base.learner),
    } | chosen
