"""How often the audit is wrong: `python -m scripts.audit_accuracy`, which writes results/audit/."""

from pathlib import Path

from joblib import Parallel, delayed

import leakbench
from leakbench.results.cells import csv_text
from leakbench.results.folder import write_files
from scripts.subjects.encoders import SORTED, SUBJECTS

SEEDS = range(20)


def verdict(name: str, seed: int) -> list[object]:
    subject, kind = SUBJECTS[name]
    report = leakbench.audit(subject, seed=seed)
    sizes = [f.size for f in report.findings if f.kind == kind and f.severity != "small"]
    should_leak = kind not in (None, SORTED)
    return [name, seed, kind or "", int(should_leak), int(report.leaks), max(sizes, default=0.0)]


if __name__ == "__main__":
    rows = Parallel(-1)(delayed(verdict)(name, seed) for name in SUBJECTS for seed in SEEDS)
    header = ["subject", "seed", "kind", "should_leak", "leaks", "size"]
    write_files(Path("results/audit"), {"verdicts.csv": csv_text(header, rows)})
    print(f"{sum(row[3] != row[4] for row in rows)} wrong verdicts in {len(rows)}")
