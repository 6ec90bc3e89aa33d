import shutil
import subprocess
import sys

import pytest

from mots_cli.ccp.settings import CcpSettings
from mots_cli.cli.manuals.__main__ import generated_files
from mots_cli.cli.manuals.settings import settings_reference
from mots_cli.cli.manuals.tree import read_tree
from mots_cli.training.recipe import Recipe
from tests.support import ROOT

CASES = [
    ("mots sort", "sort-track"),
    ("mots evaluate --fail-u", "--fail-under"),
    ("mots track --tracker emb", "embedding"),
    ("mots convert --to pn", "png"),
]


def shell(name, script):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    return subprocess.run([name, "-c", script], cwd=ROOT, capture_output=True, text=True, timeout=60).stdout


def test_the_committed_files_are_fresh():
    committed = [*ROOT.glob("man/*"), *ROOT.glob("completions/*"), ROOT / "docs/settings.md"]
    stored = {path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8") for path in committed}
    assert stored == generated_files(), "run: python -m mots_cli.cli.manuals"


def test_every_help_ends_with_an_example_of_its_own_command():
    for command in read_tree()[1]:
        assert any(f"mots {command.name} " in example for example in command.examples)


def test_the_settings_reference_gives_the_recipes_own_defaults():
    reference = settings_reference()
    assert f"| `clip_length` | `{Recipe().ccp.clip_length}` | a whole number, " in reference
    assert Recipe().ccp.clip_length != CcpSettings().clip_length


def test_the_manuals_are_made_without_torch():
    script = "import sys; import mots_cli.cli.manuals.__main__ as m; m.generated_files(); print('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True).stdout == "False\n"


@pytest.mark.parametrize(("typed", "expected"), CASES)
def test_bash_completes(typed, expected):
    setup = f"COMP_WORDS=({typed}); COMP_CWORD={len(typed.split()) - 1}"
    assert shell("bash", f". completions/mots; {setup}; _mots; echo ${{COMPREPLY[*]}}") == f"{expected}\n"


@pytest.mark.parametrize(("typed", "expected"), CASES)
def test_fish_completes(typed, expected):
    assert shell("fish", f"source completions/mots.fish; complete -C '{typed}'").split()[0] == expected


@pytest.mark.parametrize(("typed", "expected"), [*CASES, ("mots train pyproj", "pyproject.toml")])
def test_zsh_completes(typed, expected):
    """Completion runs only at a terminal. After the tab, the line is turned into an echo of itself."""
    script = f"""
        zmodload zsh/zpty; zpty z zsh -f
        zpty -w z 'fpath=(completions $fpath); autoload compinit; compinit -uD; bindkey -e; echo $((6*7))ready'
        zpty -r z line '*42ready*'
        zpty -w z $'{typed}\\t\\C-aecho $((6*7)) \\C-e $((7*8))'
        zpty -r z line '*42 mots* 56*'; echo $line
    """
    assert f"42 {typed.rsplit(maxsplit=1)[0]} {expected} 56" in shell("zsh", script)
