"""Time every command beside its peer or baseline, and print a Markdown table. docs/benchmarks.md has the set-up."""

import argparse
import compileall
import sys
import time
from pathlib import Path

from mots_cli.core.text_tables import markdown_table
from tests.benchmarks import cases, video_cases
from tests.benchmarks.inputs import Inputs
from tests.support import ROOT

GROUPS = {
    group.__name__: group
    for group in (
        *(video_cases.track, video_cases.large_model, video_cases.own_yolo, video_cases.sources, video_cases.overlays),
        *(cases.evaluate, cases.sort_track, cases.formats, cases.others, cases.many_results, cases.training_data),
        *(cases.train, video_cases.label, video_cases.slow_models, video_cases.long_video),
    )
}

parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
parser.add_argument("data", type=Path, help="the unpacked real data")
parser.add_argument("peers", type=Path, help="the Python of an environment that holds the peers")
parser.add_argument("scratch", type=Path, help="a folder for inputs and outputs")
parser.add_argument("--only", nargs="+", choices=GROUPS, metavar="GROUP", help=f"any of: {', '.join(GROUPS)}")
parser.add_argument("--yolo", type=Path, help="an ultralytics segment model's .onnx, for the group own_yolo")
arguments = parser.parse_args()
inputs = Inputs(arguments.data.resolve(), arguments.peers.absolute(), arguments.scratch.resolve(), arguments.yolo)
compileall.compile_dir(ROOT / "mots_cli", quiet=1)  # As pip does when it installs.
print(markdown_table(["Job", "mots", "Peak MB", "Beside", "Its figure", "Speed ratio"], []))
for name in arguments.only or [name for name in GROUPS if arguments.yolo or name != "own_yolo"]:
    started = time.monotonic()
    for row in GROUPS[name](inputs):
        print(f"| {' | '.join(row)} |", flush=True)
    print(f"{name} took {time.monotonic() - started:.0f} s", file=sys.stderr)
