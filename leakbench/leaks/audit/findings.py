"""What an audit reports."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from leakbench.leaks.verdict import Judgement, Word, wrapped


class Kind(Word):
    OWN_LABEL = "own_label"
    TREE = "tree_recovers_label"
    VALIDATION = "validation_labels"
    SORTED = "sorted_rows"
    LATER = "later_labels"
    MOMENT = "same_moment"
    GROUP = "group_labels"
    RELATED = "related_rows"
    EARLIER = "already_in_the_data"


EXPLANATIONS = {
    Kind.OWN_LABEL: (
        "A row's own label is in its feature, as with plain level means or fit(X, y).transform(X).",
        "Encode training rows out of fold, for instance with leakbench.TargetEncoder's "
        "fit_transform. Shift a rolling mean by one row.",
    ),
    Kind.TREE: (
        "A tree can recover a row's label from its feature. Leaving one row out, or very few, "
        "lowers the value of exactly the rows whose label is high.",
        "Use 5 to 10 folds, or ordered statistics with one permutation.",
    ),
    Kind.VALIDATION: (
        "Validation labels reach the features or the model, as when rows are encoded, selected or "
        "oversampled before they are split. The validation score is then not to be trusted.",
        "Split first. Let no step that reads labels, the model included, see a validation row.",
    ),
    Kind.SORTED: (
        "Where the training rows are sorted by their label, the feature gives it away, because "
        "the encoder takes the rows in the order in which they come.",
        "Shuffle the training rows first, or use an encoder that shuffles by itself.",
    ),
    Kind.LATER: (
        "Later labels reach a row's feature, as with a lead, a centred window or random folds.",
        "Use strictly earlier rows: shift before any window, or use TargetEncoder(time=...).",
    ),
    Kind.MOMENT: (
        "The labels of other rows of the same moment reach a row's feature or its score.",
        "Split by time. In a feature, sum up each moment first and then shift.",
    ),
    Kind.GROUP: (
        "The labels of a group reach its own features or its own validation score.",
        "Keep each group within one fold and on one side of the split, as GroupKFold and "
        "TargetEncoder(groups=...) do.",
    ),
    Kind.RELATED: (
        "The table has copied rows or ids that share their label, and they lie on both sides of "
        "the split.",
        "Remove the copies, or split by group.",
    ),
    Kind.EARLIER: (
        "The real labels were in this column before the audit replaced them: it was computed "
        "earlier and saved, or when the code was loaded, or it is a copy of the target.",
        "Drop it, or compute it from the training rows within the code that is audited.",
    ),
}
Severity = Literal["leak", "caution", "small"]


@dataclass(frozen=True)
class Finding:
    kind: Kind
    severity: Severity
    column: str
    size: float | None
    """The AUC above 0.5 that the column reaches on labels that are pure noise, where measured."""
    interval: tuple[float, float] | None
    table: str
    """Where it was largest."""
    cause: str
    fix: str
    place: str = ""
    """In a script or a notebook, the line of the fit or the score."""
    evidence: str = ""

    def describe(self) -> str:
        text = self.evidence
        if self.size is not None and self.interval:
            low, high = self.interval
            text = f"AUC 0.5 + {self.size:.3f} ({low:.3f} to {high:.3f}), on {self.table}"
        return f"{self.place}{', ' * bool(self.place)}{self.column!r}: {text}"


@dataclass(frozen=True)
class Price:
    """Validation scores under one learner, on the real labels."""

    metric: str
    reported: float
    honest: float
    """With the validation labels hidden from the subject."""
    replaced: float
    """With `leakbench.TargetEncoder` in its place."""


@dataclass(frozen=True, repr=False)
class Report:
    findings: list[Finding]
    notes: list[str]
    threshold: float
    price: Price | None = None
    doubts: list[str] = field(default_factory=list)
    """Why a leak could have gone unseen, and what would settle it."""

    @property
    def leaks(self) -> bool:
        return any(finding.severity == "leak" for finding in self.findings)

    @property
    def verdict(self) -> Judgement:
        if self.leaks:
            return Judgement.LEAK
        return Judgement.INCONCLUSIVE if self.doubts else Judgement.CLEAN

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON, which has no NaN: an undefined score is None."""
        return {
            "verdict": self.verdict,
            "leaks": self.leaks,
            **asdict(self, dict_factory=_without_nan),
        }

    def __repr__(self) -> str:
        lines = {
            Judgement.LEAK: ["LEAK"],
            Judgement.CLEAN: [f"Clean: no leak of {self.threshold:g} AUC or more."],
            Judgement.INCONCLUSIVE: [
                "Inconclusive: a leak could have gone unseen.",
                *(line for doubt in self.doubts for line in ("", *wrapped(doubt))),
            ],
        }[self.verdict]
        groups: dict[tuple[str, str], list[Finding]] = {}
        for finding in self.findings:
            groups.setdefault((finding.severity, finding.cause), []).append(finding)
        for (severity, cause), findings in groups.items():
            heading = "Too small to matter" if severity == "small" else severity.capitalize()
            lines += ["", *wrapped(f"{heading}: {cause}")]
            lines += [line for found in findings[:10] for line in wrapped(found.describe(), "  ")]
            lines += [f"  and {len(findings) - 10} more columns"] * (len(findings) > 10)
            lines += wrapped(f"Fix: {findings[0].fix}") * (severity != "small")
        if price := self.price:
            lines += [
                "",
                f"Validation {price.metric} under LightGBM, on your labels and one split:",
                f"  {price.reported:<10.4f} as the subject would report it",
                f"  {price.honest:<10.4f} with the validation labels hidden from it",
                f"  {price.replaced:<10.4f} with leakbench.TargetEncoder in its place",
                "Small differences are chance. leakbench rank compares over many splits.",
            ]
        return "\n".join([*lines, "", *(line for note in self.notes for line in wrapped(note))])


def _without_nan(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {k: None if isinstance(v, float) and math.isnan(v) else v for k, v in fields}
