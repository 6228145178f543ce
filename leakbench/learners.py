"""What each library needs: threads, silence, categorical columns, and a check of its parameters."""

import ctypes
import inspect
import json
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from leakbench.component import Component, leaves, parameters
from leakbench.errors import Skip, UsageError


class Record(NamedTuple):
    """What a library knows from its own training."""

    predictions: Any = None
    """For the training rows, where they equal what `predict` would give."""
    internal_auc: float | None = None


class Learner:
    """Any scikit-learn estimator."""

    takes_categories = False
    is_known = True
    """False for a user's own model, or another library's."""
    cost = 30
    """Rough time for a row, against `identity`. It only orders and batches the work."""

    def names(self, estimator: type) -> dict[str, str]:
        """Each accepted parameter, mapped to the one name that it shares with its synonyms."""
        return {
            name: name
            for name, parameter in parameters(estimator).items()
            if parameter.kind in (inspect.Parameter.KEYWORD_ONLY, parameter.POSITIONAL_OR_KEYWORD)
        }

    def require(self) -> None:
        """Refuse, quickly, where the library could not load."""

    def check(self, estimator: Any) -> None:
        """Raise on an impossible parameter value, without fitting."""
        nested = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
        for part in (estimator, *nested):
            if hasattr(part, "_parameter_constraints") and not isinstance(part, type):
                part._validate_params()

    def options(self, model: Component, threads: int, native: bool) -> dict[str, Any]:
        """Constructor arguments that make a fit quiet and repeatable. The config overrules them."""
        return {}

    def threads(self, count: int) -> AbstractContextManager[Any]:
        return nullcontext()

    def fit(self, estimator: Any, X: Any, y: Any) -> Record:
        estimator.fit(X, y)
        return Record()

    def predict_options(self, threads: int) -> dict[str, Any]:
        return {}


class UnknownLearner(Learner):
    is_known = False


class IdentityLearner(Learner):
    cost = 1


class HistGradientBoosting(Learner):
    takes_categories = True
    cost = 150

    def options(self, model: Component, threads: int, native: bool) -> dict[str, Any]:
        return {"early_stopping": False}  # left alone, it starts by itself above 10,000 rows

    def threads(self, count: int) -> AbstractContextManager[Any]:
        from threadpoolctl import threadpool_limits

        return threadpool_limits(count, user_api="openmp") if count > 1 else nullcontext()

    def fit(self, estimator: Any, X: Any, y: Any) -> Record:
        if any(X[name].nunique() > estimator.max_bins for name in _categories(X)):
            raise Skip(f"scikit-learn takes at most {estimator.max_bins} levels in a column")
        return super().fit(estimator, X, y)


class LightGBM(Learner):
    takes_categories = True
    cost = 200

    def names(self, estimator: type) -> dict[str, str]:
        from lightgbm.basic import _ConfigAliases

        names = super().names(estimator)
        for main, aliases in _ConfigAliases._get_all_param_aliases().items():
            shared = next((alias for alias in aliases if alias in parameters(estimator)), main)
            names |= dict.fromkeys(aliases, shared)
        return names

    def require(self) -> None:
        # Loading the shared library alone takes milliseconds; the import takes over a second.
        spec = find_spec("lightgbm")
        for library in Path(spec.origin).parent.glob("lib/*") if spec and spec.origin else ():
            try:
                ctypes.CDLL(str(library))
            except OSError as error:
                if "omp" in str(error).replace(str(library), ""):
                    raise UsageError(
                        "LightGBM needs the OpenMP library, which is missing. Install it with "
                        "`apt-get install libgomp1` (Debian, Ubuntu), `dnf install libgomp` "
                        "(Fedora) or `brew install libomp` (macOS)."
                    ) from error

    def check(self, estimator: Any) -> None:
        from lightgbm import Booster, Dataset

        if not isinstance(estimator.n_estimators, int) or estimator.n_estimators < 1:
            raise ValueError("n_estimators must be a whole number of at least 1")
        params = estimator.get_params() | {"class_weight": None, "verbosity": -1}
        if any(value for name, value in params.items() if name.startswith("early_stopping")):
            raise ValueError("early stopping would need validation rows, which no fit is given")
        with _silent_stderr():
            Dataset(np.zeros((2, 1)), params=params).construct()
            if isinstance(estimator.objective, str) and "multi" not in estimator.objective:
                quiet = {"objective": estimator.objective, "verbosity": -1}
                Booster(quiet, Dataset(np.eye(2), [1, 1], group=[2], params=quiet))

    def options(self, model: Component, threads: int, native: bool) -> dict[str, Any]:
        # Left alone, LightGBM picks its histogram layout by timing both, and sums differ by layout.
        layout = {} if model.params.get("force_row_wise") else {"force_col_wise": True}
        return {"n_jobs": threads, "verbosity": -1, "deterministic": True} | layout

    def fit(self, estimator: Any, X: Any, y: Any) -> Record:
        """Keep the scores that it holds at the end: predicting again would add a third."""
        kept = []

        def keep(predictions: Any, _: Any) -> tuple[str, float, bool]:
            kept.append(predictions.copy())
            return "", 0.0, False

        def after_round(state: Any) -> None:
            if state.iteration == state.end_iteration - 1:
                state.model.eval_train(keep)

        is_plain = estimator.boosting_type == "gbdt" and estimator.objective is None
        estimator.fit(X, y, callbacks=[after_round] if is_plain else [])
        return Record(kept[0] if kept else None)


class CatBoost(Learner):
    takes_categories = True
    cost = 500

    def names(self, estimator: type) -> dict[str, str]:
        from catboost.core import _process_synonyms_groups

        names = {}
        for name in super().names(estimator):
            probe = {name: 1}
            _process_synonyms_groups(probe)
            names[name] = next(iter(probe))
        return names

    def check(self, estimator: Any) -> None:
        from catboost import core, utils

        params = estimator.get_params()
        if params.get("task_type") == "GPU" and not utils.get_gpu_device_count():
            raise ValueError("CatBoost finds no GPU on this machine. Leave out task_type=GPU")
        core._process_synonyms(params)
        core._check_param_types(params)
        core._check_train_params(core._params_type_cast(params))

    def options(self, model: Component, threads: int, native: bool) -> dict[str, Any]:
        return {"thread_count": threads, "allow_writing_files": False}

    def fit(self, estimator: Any, X: Any, y: Any) -> Record:
        with Path(os.devnull).open("w") as nowhere:
            estimator.fit(X, y, cat_features=_categories(X) or None, log_cout=nowhere)
        # Unlike predict, its own record scores the rows on the statistics that it trained with.
        recorded = estimator.get_evals_result().get("learn", {}).get("AUC")
        return Record(internal_auc=recorded[-1] if recorded else None)

    def predict_options(self, threads: int) -> dict[str, Any]:
        return {"thread_count": threads}


class XGBoost(Learner):
    takes_categories = True
    cost = 200
    _SYNONYMS: ClassVar = {
        "eta": "learning_rate",
        "alpha": "reg_alpha",
        "lambda": "reg_lambda",
        "min_split_loss": "gamma",
        "nthread": "n_jobs",
        "seed": "random_state",
    }

    def names(self, estimator: type) -> dict[str, str]:
        from xgboost import Booster

        # Its constructors hand most parameters on through **kwargs, and a booster lists the rest.
        configs = [
            json.loads(Booster({"booster": kind, "num_feature": 1, "verbosity": 0}).save_config())
            for kind in ("gbtree", "dart", "gblinear")
        ]
        listed = (path.rpartition(".")[2] for path, _ in leaves(configs) if "_param." in path)
        return {name: name for name in (*estimator().get_params(), *listed)} | self._SYNONYMS

    def check(self, estimator: Any) -> None:
        from xgboost import Booster

        if estimator.n_estimators is not None and estimator.n_estimators < 1:
            raise ValueError("n_estimators must be at least 1")
        try:
            Booster(estimator.get_xgb_params() | {"num_feature": 1}).save_config()
        except ValueError as error:  # the rest of the message is a C++ stack
            raise ValueError(str(error).partition("\nStack trace")[0]) from error

    def options(self, model: Component, threads: int, native: bool) -> dict[str, Any]:
        return {"n_jobs": threads, "enable_categorical": native, "verbosity": 0}


_BY_PREFIX = {
    "xgboost.": XGBoost(),
    "catboost.": CatBoost(),
    "lightgbm.": LightGBM(),
    "sklearn.ensemble.HistGradientBoosting": HistGradientBoosting(),
    "sklearn.": Learner(),
    "leakbench.models.Identity": IdentityLearner(),
}


def learner_for(model: Component) -> Learner:
    known = (learner for prefix, learner in _BY_PREFIX.items() if model.target.startswith(prefix))
    return next(known, UnknownLearner())


def _categories(X: Any) -> list[str]:
    return list(X.select_dtypes("category")) if hasattr(X, "select_dtypes") else []


@contextmanager
def _silent_stderr() -> Iterator[None]:
    """LightGBM's C++ prints each error before it raises it."""
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
