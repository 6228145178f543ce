"""`make findings [ARGS="NAME ... --out DIR"]`: measure again, and compare with the committed."""

import argparse
import sys
from importlib import import_module
from pathlib import Path

import pandas as pd

import leakbench
from leakbench.report.page import write_report
from leakbench.results.folder import new_folder, write_files

COMMITTED = Path(__file__).parents[2] / "results" / "findings"
SCRIPTS = ("catboost_priors", "equivalences", "theorem")
EXPERIMENTS = (
    *("converge", "catboost_train", "ceiling", "loo_learners", "loo_folds", "information"),
    *("scheme_shrinkage", "smoothing", "added_noise", "shuffling", "one_hot", "combinations"),
    "prediction_shift",
)


def measure(name: str, folder: Path) -> bool:
    """Whether the result equals the committed one."""
    if name in EXPERIMENTS:
        result = leakbench.run(f"experiment={name}", out=folder)
        write_report(folder)
        return result.ok and leakbench.compare(COMMITTED / name, folder).same
    write_files(folder, import_module(f"scripts.findings.{name}").files())
    old, new = (pd.read_csv(place / "result.csv").round(6) for place in (COMMITTED / name, folder))
    return old.equals(new)


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", help="default: all")
    parser.add_argument("--out", type=Path, help="results/findings replaces the committed results")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - {*EXPERIMENTS, *SCRIPTS}:
        parser.error(f"no finding {unknown.pop()!r}; choose from {EXPERIMENTS + SCRIPTS}")
    out, all_same = arguments.out or new_folder("findings"), True
    for name in arguments.names or (*EXPERIMENTS, *SCRIPTS):
        same = measure(name, out / name)
        print(
            f"{out / name}: {'the same as' if same else 'DIFFERS from'} the committed", flush=True
        )
        all_same &= same
    return 0 if all_same else 1


if __name__ == "__main__":
    sys.exit(main())
