from pathlib import Path

from mots_cli.cli.manuals.man import man_pages
from mots_cli.cli.manuals.settings import settings_reference
from mots_cli.cli.manuals.shells import bash_script, fish_script, zsh_script
from mots_cli.cli.manuals.tree import read_tree


def generated_files() -> dict[str, str]:
    """By path from the project's root."""
    tree = read_tree()
    return {
        **{f"man/{name}": page for name, page in man_pages(*tree).items()},
        "completions/mots": bash_script(*tree),
        "completions/_mots": zsh_script(*tree),
        "completions/mots.fish": fish_script(*tree),
        "docs/settings.md": settings_reference(),
    }


if __name__ == "__main__":
    for name, text in generated_files().items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")
