"""All probes of one subject on one table, and the findings that they add up to."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from leakbench._utils.arrays import Floats, Ints
from leakbench.leaks.audit import control, dependence
from leakbench.leaks.audit.cases import Case, shared_draw
from leakbench.leaks.audit.findings import EXPLANATIONS, Finding, Kind, Severity
from leakbench.leaks.audit.measures import chance_error
from leakbench.leaks.audit.observation import Observation, Stage
from leakbench.leaks.audit.probes import OwnLabel, Probe, RawColumns, significant, stage_sample
from leakbench.leaks.audit.series import Runner, StageSeries, events_of, series_of
from leakbench.leaks.check import giveaways
from leakbench.leaks.check.encodings import encodings

ALPHA = 0.005
"""The chance of any false finding. Each family of probes gets a share, and divides it further."""
_FAMILIES = 3
_DRAWS = (8, 48)
_WANTED_ERROR = 0.004
_MOST_OF_A_MOMENT = 0.1  # a lag meets a few rows of the same day; a feature of that day is more


def wanted_draws(case: Case) -> int:
    questions = events_of([case.y], case.task == "regression")
    shares = [events[0].mean() for events in questions[: 1 if case.task == "regression" else None]]
    one_draw = chance_error(min(case.training, 25_000), min(min(shares), 1 - max(shares)))
    return int(np.clip(math.ceil((one_draw / _WANTED_ERROR) ** 2), *_DRAWS))


def random_draws(case: Case, count: int, random: np.random.Generator) -> list[Ints]:
    return [shared_draw(np.arange(len(case)), random) for _ in range(count)]


class Examination:
    def __init__(
        self,
        case: Case,
        draws: list[Ints],
        observations: list[Observation],
        threshold: float,
        random: np.random.Generator,
        alpha: float = ALPHA,
    ) -> None:
        self.case, self.draws, self.observations = case, draws, observations
        self.series = {series.key: series for series in series_of(observations, draws, case)}
        self.doubts = set[str]().union(*(seen.doubts for seen in observations))
        self.findings: list[Finding] = []
        self._threshold, self._random, self._alpha = threshold, random, alpha / _FAMILIES
        self._raw, self._level = RawColumns(case), self._alpha

    @property
    def leaks(self) -> bool:
        return any(finding.severity == "leak" for finding in self.findings)

    def suspects(self, series: StageSeries) -> dict[str, list[Floats]]:
        """The columns that may have been computed from the labels."""
        probed = frozenset.intersection(*(stage.passed_on for stage in series.stages))
        columns = {name: series.column(name) for name in series.changed if name not in probed}
        return {name: v for name, v in columns.items() if not self._raw.holds(v[0])}

    def own_labels(self, validation_too: bool) -> Iterator[Probe]:
        for series in self.series.values():
            kinds = (Kind.OWN_LABEL, Kind.TREE) if series.is_training else (Kind.VALIDATION,) * 2
            if series.is_training or validation_too:
                yield from OwnLabel(series, self._random).probes(self.suspects(series), *kinds)
            if series.has_hidden_copies and self.suspects(series):
                self.doubts.add(
                    f"The rows that reach the fit {_at(series)}were oversampled, and the copies "
                    "cannot be told from the originals. Let them keep their index, or use "
                    "imbalanced-learn."
                )

    def judge(self, probes: Iterable[Probe], is_caution: bool = False) -> None:
        """Add each kind's largest significant effect in each column."""
        tests = list(probes)
        self._level = min(self._level, self._alpha / max(len(tests), 1))
        for kind, place, column, effect in significant(tests, self._alpha):
            assert effect is not None
            size = abs(effect.size)
            is_mild = is_caution or (kind == Kind.MOMENT and size < _MOST_OF_A_MOMENT)
            severity: Severity = (
                "small" if size < self._threshold else "caution" if is_mild else "leak"
            )
            where = (self.case.name, *EXPLANATIONS[kind], place)
            self.findings.append(Finding(kind, severity, column, size, effect.interval(), *where))

    def follow_time_and_groups(self, runner: Runner, cuts: tuple[float, ...], draws: int) -> None:
        case, kind = self.case, Kind.GROUP if self.case.time is None else Kind.MOMENT
        units = case.groups if case.time is None else case.time
        if units is not None and np.bincount(units).max() > 1:
            features, scores = dependence.shared_labels(
                runner, case, units, kind, draws, self._random
            )
            known = {finding.column for finding in self.findings if finding.severity == "leak"}
            self.judge(probe for probe in (*features, *scores) if probe.column not in known)
        if case.time is not None:
            for place, column, size in dependence.later_labels(
                runner, case, cuts, self._random, self.doubts
            ):
                evidence = f"earlier rows move by up to {size:.1f} standard deviations"
                self._add(Kind.LATER, column, place, evidence)

    def check_features(self, real: Observation, is_table_leaky: bool) -> None:
        """Check the features like a table, for real labels that the draws did not replace."""
        known = {finding.column for finding in self.findings}
        for series, stage in self._stages_to_check(real):
            numeric = {
                n: np.where(np.isinf(v), np.nan, v)
                for n, v in stage.columns.items()
                if n not in known
            }
            known |= {name for name in numeric if not name.startswith("column ")}
            sample = stage_sample(series, numeric, stage.y, stage.rows)
            features = [column for column in sample.columns if not column.is_category]
            tests = (giveaways.by_order, giveaways.by_gaps, giveaways.by_sum)
            # An honest encoding may tell the label perfectly, but only if its source does.
            copies = [c for c in features if is_table_leaky or c.name not in series.changed]
            found = [finding for test in tests for finding in test(sample, copies)]
            found += encodings(
                sample, [c for c in features if _naive_auc(c.counts) >= self._threshold]
            )
            for finding in (f for f in found if f.severity == "leak"):
                self._add(
                    Kind.EARLIER,
                    finding.column,
                    series.place,
                    finding.evidence.replace(" ':", "':"),
                )

    def show_power(self, columns: list[str]) -> None:
        """`columns` are those that the subject may have encoded."""
        candidates = [s for s in self.series.values() if s.is_training and self.suspects(s)]
        if self.leaks or not candidates:
            return
        series = min(candidates, key=lambda s: (s.has_rows, -s.encoded_rows))
        missed = list(
            control.missed_plants(series, columns, self._level, self._threshold, self._random)
        )
        # Leaving one row out gives fractions, and uses later rows, which the test of time sees.
        firsts = (v[0][np.isfinite(v[0])] for v in self.suspects(series).values())
        has_fractions = any((v % 1).any() and len(np.unique(v)) > 2 for v in firsts)
        if self.case.time is not None or not has_fractions:
            missed = [plant for plant in missed if "naive" in plant]
        if missed:
            remedy = "more rows, or more of the rarest class"
            if not series.has_rows:
                remedy = (
                    "a DataFrame or Series that keeps the table's index up to the fit, or more rows"
                )
            self.doubts.add(
                f"Planted in the rows of the fit {_at(series)}as a test, "
                f"{' and '.join(missed[:3])} went unseen. It would take {remedy}."
            )

    def _stages_to_check(self, real: Observation) -> Iterator[tuple[StageSeries, Stage]]:
        places = set()
        for key, series in self.series.items():
            stage = real.stages.get(key)
            if stage and series.is_training and (series.place, *stage.columns) not in places:
                places.add((series.place, *stage.columns))
                yield series, series.prepared(stage, self.case.y)

    def _add(self, kind: Kind, column: str, place: str, evidence: str) -> None:
        where = (self.case.name, *EXPLANATIONS[kind], place, evidence)
        self.findings.append(Finding(kind, "leak", column, None, None, *where))


def condensed(findings: Iterable[Finding]) -> list[Finding]:
    """The largest of each kind in each column, leaks first, without those that add nothing."""
    order = ("leak", "caution", "small")
    largest: dict[tuple[Kind, str], Finding] = {}
    for finding in sorted(findings, key=lambda f: (order.index(f.severity), -(f.size or 0))):
        largest.setdefault((finding.kind, finding.column), finding)
    leaking = {key for key, finding in largest.items() if finding.severity == "leak"}
    columns = {column for _, column in leaking}
    return [
        finding
        for (kind, column), finding in largest.items()
        # A tree reads an open leak too.
        if not (kind == Kind.TREE and (Kind.OWN_LABEL, column) in leaking)
        and (finding.severity == "leak" or column not in columns)
    ]


def _naive_auc(counts: Ints) -> float:
    """About what means over levels of these sizes reach on noise, above 0.5."""
    return float(0.56 * np.sqrt(np.count_nonzero(counts) / counts.sum()))


def _at(series: StageSeries) -> str:
    return f"at {series.place} " * bool(series.place)
