from pathlib import Path
from typing import Annotated, Literal

import typer

from mots_cli.cli.options import Quiet, parse_class_map, split_list
from mots_cli.cli.terminal import say, warn
from mots_cli.core.errors import MotsError

Form = Literal["table", "json", "csv", "markdown", "junit"]


def evaluate(
    truth: Annotated[Path, typer.Argument(metavar="GT", help="A file, folder, dataset root or zip of ground truth.")],
    results: Annotated[list[Path], typer.Argument(metavar="RESULT", help="Files, folders, zips, or - for stdin.")],
    json: Annotated[bool, typer.Option("--json", help="Short for --format json.")] = False,
    form: Annotated[Form, typer.Option("--format", help="What to print.")] = "table",
    output: Annotated[
        list[Path] | None,
        typer.Option("--output", "-o", metavar="PATH", help="Also write a .json, .csv, .md, .xml or .txt report."),
    ] = None,
    all_metrics: Annotated[bool, typer.Option("--all-metrics", help="Put every metric in the table.")] = False,
    events: Annotated[bool, typer.Option("--events", help="List every switch, miss and false positive.")] = False,
    plot: Annotated[Path | None, typer.Option(help="Draw the HOTA curves to a .png, .svg or .pdf.")] = None,
    fail_under: Annotated[
        list[str] | None, typer.Option(metavar="[CLASS:]METRIC=N", help="Exit 1 if a score is lower.")
    ] = None,
    fail_over: Annotated[
        list[str] | None, typer.Option(metavar="[CLASS:]METRIC=N", help="Exit 1 if a count is higher.")
    ] = None,
    baseline: Annotated[
        Path | None, typer.Option(help="Exit 1 if HOTA, sMOTSA or IDF1 fell below this JSON report.")
    ] = None,
    tolerance: Annotated[float, typer.Option(min=0, help="Points that may be lost against the baseline.")] = 0.0,
    cross_check: Annotated[bool, typer.Option("--cross-check", help="Exit 1 unless TrackEval agrees.")] = False,
    sequence: Annotated[list[str] | None, typer.Option(metavar="NAME,...", help="Score only these sequences.")] = None,
    seqmap: Annotated[Path | None, typer.Option(help="Score only the sequences in this file.")] = None,
    classes: Annotated[list[str] | None, typer.Option(metavar="ID=NAME,...", help="Name your own classes.")] = None,
    class_map: Annotated[list[str] | None, typer.Option(metavar="OLD=NEW,...", help="Renumber result classes.")] = None,
    frame_offset: Annotated[
        int | None, typer.Option(min=-(10**9), max=10**9, help="Add this to the results' frame numbers.")
    ] = None,
    quiet: Quiet = False,
) -> None:
    """Score tracks against ground truth: sMOTSA, HOTA, IDF1 and more.

    Several results are ranked by HOTA. Exits 1 if a gate fails, and 2 on bad input.

    Example: mots evaluate demo demo/tracks --json --fail-under HOTA=60
    """
    from dataclasses import replace

    from mots_cli.scoring import evaluation, gates
    from mots_cli.scoring.inputs import find_inputs
    from mots_cli.scoring.reports import FORMAT_OF_SUFFIX, Report
    from mots_cli.system.files import refuse_overwriting, text_output

    limits = [gates.parse_gate(text) for text in split_list(fail_under)]
    limits += [gates.parse_gate(text, is_ceiling=True) for text in split_list(fail_over)]
    for path in output or []:
        if path.suffix.lower() not in FORMAT_OF_SUFFIX:
            raise MotsError(f"{path}: unknown report type; use one of {' '.join(FORMAT_OF_SUFFIX)}")
    inputs = find_inputs(truth, results, seqmap, split_list(sequence))
    refuse_overwriting([*(output or []), plot], [*inputs.files(), truth, *results, baseline, seqmap])
    if classes:
        inputs = replace(inputs, classes=_class_names(classes))
    scores = evaluation.evaluate(
        inputs, evaluation.Options(frame_offset, parse_class_map(class_map), events, cross_check)
    )
    verdicts = gates.check_gates(scores, limits) + (
        gates.check_baseline(scores, baseline, tolerance) if baseline else []
    )
    report = Report(scores, verdicts, events, all_metrics)
    warn(*scores.warnings)
    for path in output or []:
        with text_output(path) as stream:
            print(report.render(FORMAT_OF_SUFFIX[path.suffix.lower()]), file=stream)
    if plot:
        from mots_cli.drawing.plots import plot_hota

        plot_hota(plot, scores)
    print(report.render("json" if json else form), flush=True)
    failures = [f"{v.result}: wanted {v.check}, but {v.failure}" for v in verdicts if v.failure] + scores.disagreements
    for failure in failures:
        say(f"failed: {failure}")
    say("TrackEval agrees on every metric", quiet or not cross_check or bool(scores.disagreements))
    raise typer.Exit(1 if failures else 0)


def _class_names(options: list[str]) -> dict[int, str]:
    from mots_cli.formats.datasets.classes import add_class

    names: dict[int, str] = {}
    for text in split_list(options):
        class_id, _, name = text.partition("=")
        try:
            add_class(names, class_id, name)
        except ValueError as error:
            raise MotsError(f"cannot read --classes {text!r}: {error}; write it like 1=cow") from None
    return names
