"""The command tree as plain data."""

import re
import typing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import typer

from mots_cli.cli.main import app
from mots_cli.segmenters.ccpnet.model_file import bundled_models
from mots_cli.segmenters.choice import PRETRAINED_PAIR
from mots_cli.tracking.settings import PRESETS

_EXAMPLE = re.compile(r"^\s*Examples?:", re.MULTILINE)
_STATED_DEFAULT = re.compile(r"\s*\[default: (.*)\]$")
_PATH_OR_NAME = {"--model", "--init", "--recipe", "--box-model", "--mask-model"}


@dataclass(frozen=True)
class Parameter:
    """An argument has no flags, and a switch has no `value`. `default` is empty where there is none to state."""

    flags: tuple[str, ...]
    value: str
    help: str
    choices: tuple[str, ...] = ()
    takes_path: bool = False
    repeats: bool = False
    required: bool = False
    default: str = ""


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    details: list[str]
    examples: list[str]
    arguments: list[Parameter]
    options: list[Parameter]


HELP = Parameter(("-h", "--help"), "", "Show the options.")
VERSION = Parameter(("--version",), "", "Show the version.")


def read_tree() -> tuple[Command, list[Command]]:
    """`mots` itself, and its commands."""
    group: Any = typer.main.get_command(app)
    summary, details, examples = _sections(f"{group.help}\n\n{group.epilog}")
    root = Command("mots", summary, details, examples, [], [VERSION, HELP])
    return root, [_command(command) for command in group.commands.values()]


def _sections(text: str) -> tuple[str, list[str], list[str]]:
    """A help text's first line, its other paragraphs, and the command lines after `Example:`."""
    prose, *examples = _EXAMPLE.split(text.replace("\b", ""))
    summary, *details = (" ".join(paragraph.split()) for paragraph in prose.strip().split("\n\n"))
    lines = [line.strip() for example in examples for line in example.splitlines()]
    return summary, list(filter(None, details)), list(filter(None, lines))


def _command(command: Any) -> Command:
    hints = typing.get_type_hints(command.callback.__wrapped__)
    parameters = [_parameter(parameter, hints[parameter.name]) for parameter in command.params]
    arguments = [parameter for parameter in parameters if not parameter.flags]
    options = [parameter for parameter in parameters if parameter.flags]
    return Command(command.name, *_sections(command.help), arguments, [*options, HELP])


def _parameter(parameter: Any, hint: Any) -> Parameter:
    text = " ".join(parameter.help.split())
    if parameter.param_type_name == "argument":
        name = parameter.metavar or parameter.name.upper()
        return Parameter((), name, text, takes_path=True, repeats=parameter.nargs < 0, required=parameter.required)
    kinds = _leaves(hint)
    flags = tuple(sorted([*parameter.opts, *parameter.secondary_opts], key=len))
    literals = tuple(kind for kind in kinds if isinstance(kind, str))
    value = "" if bool in kinds else parameter.metavar or _value_name(kinds, literals)
    default = str(parameter.default) if value and parameter.default is not None else ""
    if stated := _STATED_DEFAULT.search(text):
        text, default = text[: stated.start()], stated[1]
    return Parameter(
        flags,
        value,
        text,
        choices=literals or _known_names(flags[-1]),
        takes_path=value == "PATH" or flags[-1] in _PATH_OR_NAME,
        repeats=parameter.multiple,
        required=parameter.required,
        default=default,
    )


def _value_name(kinds: list[Any], literals: tuple[str, ...]) -> str:
    if Path in kinds:
        return "PATH"
    if int in kinds or float in kinds:
        return "N"
    return "|".join(literals) or "NAME"


def _leaves(hint: Any) -> list[Any]:
    """The types and literal values in a hint such as `list[Path] | None`."""
    return [leaf for part in typing.get_args(hint) for leaf in _leaves(part)] or [hint]


def _known_names(flag: str) -> tuple[str, ...]:
    bundled = list(bundled_models())
    return tuple({"--model": [*bundled, PRETRAINED_PAIR], "--init": bundled, "--preset": list(PRESETS)}.get(flag, ()))
