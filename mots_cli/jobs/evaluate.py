"""Scoring results against ground truth, with gates and reports."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from mots_cli.core.errors import MotsError, warn
from mots_cli.formats.tracks.records import Size
from mots_cli.formats.tracks.sources import FileSource
from mots_cli.scoring.evaluation import Evaluation, Options, evaluate_tracks
from mots_cli.scoring.gates import Gate, check_baseline, check_gates
from mots_cli.scoring.inputs import Inputs, find_inputs
from mots_cli.scoring.reports import FORMAT_OF_SUFFIX, Report
from mots_cli.system.files import refuse_overwriting, text_output


@dataclass(frozen=True)
class EvaluationJob:
    """What to score, what must hold of the scores, and where to write them."""

    truth: Path
    results: Sequence[Path]
    options: Options = field(default_factory=Options)
    sequences: Sequence[str] = ()
    seqmap: Path | None = None
    class_names: Mapping[int, str] = field(default_factory=dict)
    frame_size: Size | None = None
    gates: Sequence[Gate] = ()
    baseline: Path | None = None
    tolerance: float = 0.0
    reports: Sequence[Path] = ()
    plot: Path | None = None
    all_metrics: bool = False

    def run(self) -> Report:
        """Score, warn of what looks wrong, and write the reports. A failed gate is a verdict, not an error."""
        for path in self.reports:
            if path.suffix.lower() not in FORMAT_OF_SUFFIX:
                raise MotsError(f"{path}: unknown report type; use one of {' '.join(FORMAT_OF_SUFFIX)}")
        inputs = find_inputs(self.truth, self.results, self.seqmap, self.sequences, self.class_names, self.frame_size)
        given = [self.truth, *self.results, self.baseline, self.seqmap]
        refuse_overwriting([*self.reports, self.plot], [*inputs.files, *given])
        evaluation = self._evaluate(inputs)
        for message in evaluation.warnings:
            warn(message)
        for check in evaluation.cross_checks:
            if check.obstacle:
                warn(
                    f"{check.source}: TrackEval was not given your own files, since {check.obstacle}; "
                    "it scored the rows as mots read them, which checks the arithmetic but not the reading"
                )
        verdicts = check_gates(evaluation, list(self.gates))
        verdicts += check_baseline(evaluation, self.baseline, self.tolerance) if self.baseline else []
        report = Report(evaluation, verdicts, self.options.events, self.all_metrics)
        self._write(report)
        return report

    def _evaluate(self, inputs: Inputs) -> Evaluation:
        if inputs.are_stills:
            if self.options.events or self.options.cross_check or self.plot:
                raise MotsError(f"{self.truth}: has no track ids, which --events, --cross-check and --plot need")
            from mots_cli.scoring.stills import evaluate_stills

            return evaluate_stills(inputs, self.options)
        if not self.options.cross_check:
            return evaluate_tracks(inputs, self.options)
        with _pipes_saved(inputs):
            return evaluate_tracks(inputs, self.options)

    def _write(self, report: Report) -> None:
        for path in self.reports:
            with text_output(path) as stream:
                print(report.render(FORMAT_OF_SUFFIX[path.suffix.lower()]), file=stream)
        if self.plot:
            from mots_cli.drawing.plots import plot_hota

            plot_hota(self.plot, report.evaluation)


@contextmanager
def _pipes_saved(inputs: Inputs) -> Iterator[None]:
    """Both scorers must read the same bytes, and a pipe gives them only once."""
    import tempfile

    sources = [source for named in (inputs.truth, *inputs.results.values()) for source in named.values()]
    with tempfile.TemporaryDirectory() as scratch:
        for number, source in enumerate(sources):
            if isinstance(source, FileSource) and source.is_pipe:
                source.save_to(Path(scratch, str(number)))
        yield
