"""Time every command beside its peer or baseline, and print a Markdown table. docs/benchmarks.md has the set-up."""

import argparse
from pathlib import Path

from mots_cli.core.text_tables import markdown_table
from tests.benchmarks.cases import GROUPS
from tests.benchmarks.inputs import Inputs

parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
parser.add_argument("data", type=Path, help="the unpacked real data")
parser.add_argument("peers", type=Path, help="the Python of an environment that holds the peers")
parser.add_argument("scratch", type=Path, help="a folder for inputs and outputs")
parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS))
arguments = parser.parse_args()
inputs = Inputs(arguments.data.resolve(), arguments.peers.absolute(), arguments.scratch.resolve())
print(markdown_table(["Job", "mots", "Peak MB", "Beside", "Its figure", "Speed ratio"], []))
for group in arguments.only:
    for row in GROUPS[group](inputs):
        print(f"| {' | '.join(row)} |", flush=True)
