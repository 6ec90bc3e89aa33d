"""Man pages, in roff."""

import re

from mots_cli.cli.manuals.tree import Command, Parameter

_EXIT_CODES = {
    "0": "Success.",
    "1": "A score gate or the cross-check of evaluate failed.",
    "2": "Bad usage or bad input. Standard error names the cause.",
    "130, 141, 143": "Stopped by Ctrl-C, a closed pipe, or SIGTERM.",
}
_CONVENTIONS = (
    "Data goes to standard output, so commands can be joined by pipes. Progress, warnings and errors go to standard "
    "error. A file appears whole or not at all, and an input is never overwritten."
)


def man_pages(root: Command, commands: list[Command]) -> dict[str, str]:
    """The page of `mots` and of each command, by file name."""
    pages = {f"mots-{command.name}.1": _command_page(command, commands) for command in commands}
    return {"mots.1": _root_page(root, commands), **pages}


def _root_page(root: Command, commands: list[Command]) -> str:
    sections = {
        "SYNOPSIS": [f"{_bold('mots')} {_italic('COMMAND')} [{_italic('OPTIONS')}] ..."],
        "DESCRIPTION": _paragraphs([root.summary, *root.details, _CONVENTIONS]),
        "COMMANDS": [line for c in commands for line in _item(f"{_bold(f'mots-{c.name}')}(1)", c.summary)],
        "OPTIONS": [line for option in root.options for line in _option(option)],
        "EXAMPLES": _examples(root),
        "EXIT STATUS": _exit_codes(root),
    }
    return _page("mots", root.summary.partition(":")[0], sections)


def _command_page(command: Command, commands: list[Command]) -> str:
    required = [_option_heading(option, option.flags[:1]) for option in command.options if option.required]
    synopsis = [_bold(f"mots {command.name}"), f"[{_italic('OPTIONS')}]", *map(_argument, command.arguments), *required]
    text = " ".join([*command.details, *command.examples, *(option.help for option in command.options)])
    named = [f"mots-{other.name}" for other in commands if other != command and f"mots {other.name}" in text]
    sections = {
        "SYNOPSIS": [" ".join(synopsis)],
        "DESCRIPTION": _paragraphs([command.summary, *command.details]),
        "ARGUMENTS": [line for argument in command.arguments for line in _item(_argument(argument), argument.help)],
        "OPTIONS": [line for option in command.options for line in _option(option)],
        "EXAMPLES": _examples(command),
        "EXIT STATUS": _exit_codes(command),
        "SEE ALSO": [", ".join(f"{_bold(name)}(1)" for name in ("mots", *named))],
    }
    return _page(f"mots-{command.name}", command.summary, sections)


def _page(title: str, summary: str, sections: dict[str, list[str]]) -> str:
    no_hyphenation, ragged_right = ".nh", ".ad l"
    lines = [f'.TH {title.upper()} 1 "" mots "mots manual"', no_hyphenation, ragged_right]
    lines += ".SH NAME", _escaped(f"{title} - {summary[0].lower()}{summary[1:].removesuffix('.')}")
    for heading, body in sections.items():
        if body:
            lines += f".SH {heading}", *body
    return "\n".join(lines) + "\n"


def _paragraphs(texts: list[str]) -> list[str]:
    return ["\n.PP\n".join(map(_prose, texts))]


def _argument(argument: Parameter) -> str:
    name = _italic(argument.value) + ("..." if argument.repeats else "")
    return name if argument.required else f"[{name}]"


def _option(option: Parameter) -> list[str]:
    sentences = [option.help]
    if option.required:
        sentences.append("Required.")
    elif option.default:
        sentences.append(f"Default: {option.default}.")
    if option.repeats:
        sentences.append("May be repeated.")
    return _item(_option_heading(option, option.flags), " ".join(sentences))


def _option_heading(option: Parameter, flags: tuple[str, ...]) -> str:
    return ", ".join(map(_bold, flags)) + (f" {_italic(option.value)}" if option.value else "")


def _examples(command: Command) -> list[str]:
    """Unfilled, so that each can be copied as it stands. The steps of a chain get a line each."""
    lines = [line for example in command.examples for line in example.replace(" && ", " &&\n").splitlines()]
    return [".nf", *map(_escaped, lines), ".fi"]


def _exit_codes(command: Command) -> list[str]:
    has_gates = command.name in ("mots", "evaluate")
    codes = {code: text for code, text in _EXIT_CODES.items() if code != "1" or has_gates}
    return [line for code, text in codes.items() for line in _item(_bold(code), text)]


def _item(heading: str, text: str) -> list[str]:
    return [".TP", heading, _prose(text)]


def _prose(text: str) -> str:
    """What the help puts in backticks is bold."""
    parts = re.split(r"`([^`]*)`", text)
    return "".join(_bold(part) if index % 2 else _escaped(part) for index, part in enumerate(parts))


def _bold(text: str) -> str:
    return f"\\fB{_escaped(text)}\\fR"


def _italic(text: str) -> str:
    return f"\\fI{_escaped(text)}\\fR"


def _escaped(text: str) -> str:
    escaped = text.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq").replace("`", "\\(ga")
    return f"\\&{escaped}" if escaped.startswith(".") else escaped  # A line that starts with a dot is a request.
