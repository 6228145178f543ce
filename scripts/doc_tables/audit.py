"""The accuracy table of docs/audit.md."""

import pandas as pd

from scripts.doc_tables.cells import RESULTS, Tables, markdown


def _audit() -> str:
    verdicts, rows = pd.read_csv(RESULTS / "audit/verdicts.csv").fillna({"kind": ""}), []
    for (name, kind), own in verdicts.groupby(["subject", "kind"], sort=False):
        size = f"{own['size'].mean():.2f}" if kind else ""
        rows.append(
            [name, f"`{kind}`" if kind else "none", f"{own.leaks.sum()} of {len(own)}", size]
        )
    table = markdown(["subject", "the finding that it should get", "called a leak", "size"], rows)
    for truth, error, subjects in ((0, "False alarms", "clean"), (1, "Misses", "leaky")):
        own = verdicts[verdicts.should_leak == truth]
        wrong, count = (own.leaks != truth).sum(), own.subject.nunique()
        table += f"\n\n{error}: {wrong} in {len(own)} audits of {count} {subjects} subjects."
    return table


TABLES: Tables = {"audit": _audit}
