"""What an audit reports."""

import math
import textwrap
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any, Literal


class Kind(StrEnum):
    OWN_LABEL = "own_label"
    TREE = "tree_recovers_label"
    VALIDATION = "validation_labels"
    SORTED = "sorted_rows"


EXPLANATIONS = {
    Kind.OWN_LABEL: (
        "A row's own label is in its feature, as with plain level means or fit(X, y).transform(X).",
        "Encode training rows out of fold, for instance with leakbench.TargetEncoder's "
        "fit_transform.",
    ),
    Kind.TREE: (
        "A tree can recover a row's label from its feature. Leaving one row out, or very few, "
        "lowers the value of exactly the rows whose label is high.",
        "Use 5 to 10 folds, or ordered statistics with one permutation.",
    ),
    Kind.VALIDATION: (
        "Validation labels reach the features, as when rows are encoded before they are split. "
        "The validation score is then not to be trusted.",
        "Split first, learn the encoding from the training rows alone, and apply it to the rest.",
    ),
    Kind.SORTED: (
        "Where the training rows are sorted by their label, the feature gives it away, because "
        "the encoder takes the rows in the order in which they come.",
        "Shuffle the training rows first, or use an encoder that shuffles by itself.",
    ),
}
Severity = Literal["leak", "caution", "small"]


@dataclass(frozen=True)
class Finding:
    kind: Kind
    severity: Severity
    column: str
    size: float
    """The AUC above 0.5 that the column reaches on labels that are pure noise."""
    interval: tuple[float, float]
    table: str
    """Where it was largest."""
    cause: str
    fix: str

    def describe(self) -> str:
        low, high = self.interval
        return f"{self.column!r}: {self.size:.3f} AUC ({low:.3f} to {high:.3f}), on {self.table}"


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

    @property
    def leaks(self) -> bool:
        return any(finding.severity == "leak" for finding in self.findings)

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON, which has no NaN: an undefined score is None."""
        return {"leaks": self.leaks, **asdict(self, dict_factory=_without_nan)}

    def __repr__(self) -> str:
        lines = ["LEAK" if self.leaks else f"Clean: no leak of {self.threshold:g} AUC or more."]
        groups: dict[tuple[str, Kind], list[Finding]] = {}
        for finding in self.findings:
            groups.setdefault((finding.severity, finding.kind), []).append(finding)
        for (severity, _), findings in groups.items():
            heading = "Too small to matter" if severity == "small" else severity.capitalize()
            lines += ["", *_wrapped(f"{heading}: {findings[0].cause}")]
            lines += [f"  {finding.describe()}" for finding in findings[:10]]
            lines += [f"  and {len(findings) - 10} more columns"] * (len(findings) > 10)
            lines += _wrapped(f"Fix: {findings[0].fix}") * (severity != "small")
        if price := self.price:
            lines += [
                "",
                f"Validation {price.metric} under LightGBM, on your labels:",
                f"  {price.reported:<10.4f} as the subject would report it",
                f"  {price.honest:<10.4f} with the validation labels hidden from it",
                f"  {price.replaced:<10.4f} with leakbench.TargetEncoder in its place",
            ]
        return "\n".join([*lines, "", *(line for note in self.notes for line in _wrapped(note))])


def _without_nan(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {k: None if isinstance(v, float) and math.isnan(v) else v for k, v in fields}


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(text, 79)
