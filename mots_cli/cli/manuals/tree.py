"""The command tree as plain data."""

import typing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import typer

from mots_cli.cli.main import app
from mots_cli.segmenters.ccpnet.model_file import bundled_models
from mots_cli.segmenters.choice import PRETRAINED_PAIR
from mots_cli.tracking.settings import PRESETS

_EXAMPLE = "Example: "
_PATH_OR_NAME = {"--model", "--init", "--recipe", "--box-model", "--mask-model"}


@dataclass(frozen=True)
class Parameter:
    """An argument has no flags, and a switch has no `value`."""

    flags: tuple[str, ...]
    value: str
    help: str
    choices: tuple[str, ...] = ()
    takes_path: bool = False
    repeats: bool = False


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    details: list[str]
    example: str
    arguments: list[Parameter]
    options: list[Parameter]


HELP = Parameter(("-h", "--help"), "", "Show the options.")
VERSION = Parameter(("--version",), "", "Show the version.")


def read_tree() -> tuple[Command, list[Command]]:
    """`mots` itself, and its commands."""
    group: Any = typer.main.get_command(app)
    root = Command("mots", group.help, [], group.epilog.removeprefix(_EXAMPLE), [], [VERSION, HELP])
    return root, [_command(command) for command in group.commands.values()]


def _command(command: Any) -> Command:
    summary, *details, example = (" ".join(paragraph.split()) for paragraph in command.help.split("\n\n"))
    hints = typing.get_type_hints(command.callback.__wrapped__)
    parameters = [_parameter(parameter, hints[parameter.name]) for parameter in command.params]
    arguments, options = [p for p in parameters if not p.flags], [p for p in parameters if p.flags]
    return Command(command.name, summary, details, example.removeprefix(_EXAMPLE), arguments, [*options, HELP])


def _parameter(parameter: Any, hint: Any) -> Parameter:
    kinds = _leaves(hint)
    if parameter.param_type_name == "argument":
        return Parameter((), parameter.metavar or parameter.name.upper(), parameter.help, (), True, parameter.nargs < 0)
    flags = tuple(sorted([*parameter.opts, *parameter.secondary_opts], key=len))
    literals = tuple(kind for kind in kinds if isinstance(kind, str))
    by_kind = "PATH" if Path in kinds else "N" if int in kinds or float in kinds else "|".join(literals) or "NAME"
    value = "" if bool in kinds else parameter.metavar or by_kind
    default = f" [default: {parameter.default}]" if value and parameter.default is not None else ""
    required = " [required]" if parameter.required else ""
    text = " ".join(parameter.help.split()) + (required or default)
    choices = literals or _known_names(flags[-1])
    return Parameter(flags, value, text, choices, value == "PATH" or flags[-1] in _PATH_OR_NAME, parameter.multiple)


def _leaves(hint: Any) -> list[Any]:
    return [leaf for part in typing.get_args(hint) for leaf in _leaves(part)] or [hint]


def _known_names(flag: str) -> tuple[str, ...]:
    bundled = list(bundled_models())
    return tuple({"--model": [*bundled, PRETRAINED_PAIR], "--init": bundled, "--preset": list(PRESETS)}.get(flag, ()))
