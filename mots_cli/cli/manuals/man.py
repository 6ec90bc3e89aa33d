"""Man pages, in roff."""

from mots_cli.cli.manuals.tree import Command, Parameter

_EXIT_CODES = {
    "0": "Success.",
    "1": "A score gate or the cross-check of evaluate failed.",
    "2": "Bad usage or bad input. Standard error names the cause.",
    "130, 141, 143": "Stopped by Ctrl-C, a closed pipe, or SIGTERM.",
}


def man_pages(root: Command, commands: list[Command]) -> dict[str, str]:
    listing = [".SH COMMANDS", *(line for c in commands for line in _item(f"mots-{c.name}", "(1)", c.summary))]
    pages = {f"mots-{c.name}.1": _page(c, f"mots {c.name}", "", [], [".SH SEE ALSO", ".BR mots (1)"]) for c in commands}
    return {"mots.1": _page(root, "mots", " COMMAND ...", listing, []), **pages}


def _page(command: Command, words: str, rest: str, listing: list[str], ending: list[str]) -> str:
    title = words.replace(" ", "-")
    arguments = "".join(f" {argument.value}{'...' * argument.repeats}" for argument in command.arguments)
    codes = {code: text for code, text in _EXIT_CODES.items() if code != "1" or command.name in ("mots", "evaluate")}
    lines = [
        f'.TH {title.upper()} 1 "" mots "mots manual"',
        ".nh",
        ".ad l",
        ".SH NAME",
        _escaped(f"{title} - {command.summary[0].lower()}{command.summary[1:].removesuffix('.')}"),
        ".SH SYNOPSIS",
        f"\\fB{_escaped(words)}\\fR [OPTIONS]{arguments}{rest}",
        ".SH DESCRIPTION",
        "\n.PP\n".join(map(_escaped, [command.summary, *command.details])),
        *(line for argument in command.arguments for line in _item(argument.value, "", argument.help)),
        *listing,
        ".SH OPTIONS",
        *(line for option in command.options for line in _option(option)),
        ".SH EXAMPLES",
        _escaped(command.example),
        ".SH EXIT STATUS",
        *(line for code, text in codes.items() for line in _item(code, "", text)),
        *ending,
    ]
    return "\n".join(lines) + "\n"


def _option(option: Parameter) -> list[str]:
    value = f" {option.value}" if option.value else ""
    return _item(", ".join(option.flags), value, option.help + " May be repeated." * option.repeats)


def _item(bold: str, plain: str, text: str) -> list[str]:
    return [".TP", f"\\fB{_escaped(bold)}\\fR{_escaped(plain)}", _escaped(text)]


def _escaped(text: str) -> str:
    return text.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq").replace("`", "\\(ga")
