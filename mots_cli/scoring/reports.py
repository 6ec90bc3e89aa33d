"""An evaluation as text, for people and for machines."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from mots_cli.core.text_tables import Rows, csv_table, markdown_table, printable, text_table
from mots_cli.scoring.clear import Event
from mots_cli.scoring.evaluation import ClassScores, Evaluation
from mots_cli.scoring.gates import REPORT_FORMAT, Verdict
from mots_cli.scoring.metrics import METRIC_NAMES, STILL_METRICS, Metrics, Tally

FORMAT_OF_SUFFIX = {".json": "json", ".csv": "csv", ".md": "markdown", ".xml": "junit", ".txt": "table"}
_HEADLINE = ("HOTA", "DetA", "AssA", "sMOTSA", "MOTSA", "MOTSP", "IDF1", "TP", "FP", "FN", "IDS")
_COMBINED = "combined"
_EVENT_COLUMNS = ("result", "class", "sequence", *Event._fields)


@dataclass(frozen=True)
class Report:
    evaluation: Evaluation
    verdicts: list[Verdict]
    with_events: bool = False
    all_metrics: bool = False

    def render(self, form: str) -> str:
        """As a table, markdown, json, csv or junit."""
        if form in ("table", "markdown"):
            return self._for_people(text_table if form == "table" else markdown_table)
        return {"json": self._json, "csv": self._csv, "junit": self._junit}[form]()

    def _metric_names(self) -> tuple[str, ...]:
        return STILL_METRICS if self.evaluation.of_stills else METRIC_NAMES

    def _tallies(self, per_sequence: bool) -> Iterator[tuple[str, str, str, Any]]:
        for result, classes in self.evaluation.results.items():
            for class_name, scores in classes.items():
                rows = scores.sequences.items() if per_sequence else ()
                for sequence, tally in (*rows, (_COMBINED, scores.combined)):
                    yield result, class_name, sequence, tally

    def _events(self) -> list[tuple[Any, ...]]:
        return [
            (result, class_name, sequence, *event)
            for result, classes in self.evaluation.results.items()
            for class_name, scores in classes.items()
            for sequence, events in scores.events.items()
            for event in events
        ]

    def _for_people(self, table: Callable[[list[str], Rows], str]) -> str:
        """One result is shown by sequence, and several as a ranking."""
        names = self._metric_names() if self.all_metrics or self.evaluation.of_stills else _HEADLINE
        ranks = {result: str(rank) for rank, result in enumerate(self.evaluation.results, 1)}
        if len(ranks) == 1:
            labels, rows = ["class", "sequence"], [([c, s], t) for _, c, s, t in self._tallies(True)]
        else:
            labels, rows = ["rank", "result", "class"], [([ranks[r], r, c], t) for r, c, _, t in self._tallies(False)]
        scores = table([*labels, *names], [[*label, *_rounded(t.metrics(), names)] for label, t in rows])
        if self.evaluation.of_stills:
            return scores
        causes = tuple(Tally().points_lost())
        lost = [[r, c, *_rounded(t.points_lost(), causes)] for r, c, _, t in self._tallies(False)]
        parts = [
            scores,
            "sMOTSA points lost to:",
            table(["result", "class", *(c.replace("_", " ") for c in causes)], lost),
        ]
        if self.with_events:
            parts.insert(0, table(list(_EVENT_COLUMNS), [_cells(event, "-") for event in self._events()]))
        return "\n\n".join(parts)

    def _csv(self) -> str:
        if self.with_events:
            return csv_table(_EVENT_COLUMNS, [_cells(event, "") for event in self._events()])
        rows = [_cells((*labels, *tally.metrics().values()), "") for *labels, tally in self._tallies(True)]
        return csv_table(["result", "class", "sequence", *self._metric_names()], rows)

    def _json(self) -> str:
        import json

        results = self.evaluation.results.items()
        report = {"format": REPORT_FORMAT, "results": {name: scores_by_class(classes) for name, classes in results}}
        if self.with_events:
            lost: dict[str, dict[str, Metrics]] = {result: {} for result, _ in results}
            for result, class_name, _, tally in self._tallies(per_sequence=False):
                lost[result][class_name] = tally.points_lost()
            report["points_lost"] = lost
            report["events"] = [dict(zip(_EVENT_COLUMNS, event, strict=True)) for event in self._events()]
        return json.dumps(report, indent=1)

    def _junit(self) -> str:
        """A test case for each class's scores, and one for each gate."""
        from xml.etree import ElementTree

        suites = ElementTree.Element("testsuites")
        for result, classes in self.evaluation.results.items():
            verdicts = [verdict for verdict in self.verdicts if verdict.result == result]
            suite = ElementTree.SubElement(suites, "testsuite", name=printable(result), errors="0")
            suite.set("tests", str(len(classes) + len(verdicts)))
            suite.set("failures", str(sum(verdict.failure is not None for verdict in verdicts)))
            for class_name, scores in classes.items():
                case = ElementTree.SubElement(
                    suite, "testcase", classname=printable(result), name=printable(class_name)
                )
                lines = (f"{name} {value}" for name, value in scores.combined.metrics().items() if value is not None)
                ElementTree.SubElement(case, "system-out").text = "\n".join(lines)
            for _, check, failure in verdicts:
                case = ElementTree.SubElement(suite, "testcase", classname=printable(result), name=printable(check))
                if failure:
                    ElementTree.SubElement(case, "failure", message=printable(failure))
        ElementTree.indent(suites)
        return ElementTree.tostring(suites, "utf-8", xml_declaration=True).decode()


def scores_by_class(classes: dict[str, ClassScores]) -> dict[str, Any]:
    return {
        name: {
            _COMBINED: scores.combined.metrics(),
            "sequences": {sequence: tally.metrics() for sequence, tally in scores.sequences.items()},
        }
        for name, scores in classes.items()
    }


def _rounded(metrics: Metrics, names: tuple[str, ...]) -> list[str]:
    values = (metrics[name] for name in names)
    return ["-" if value is None else str(value) if isinstance(value, int) else f"{value:.1f}" for value in values]


def _cells(values: tuple[Any, ...], blank: str) -> list[str]:
    return [blank if value is None else str(value) for value in values]
