"""A setting as a Python program that repeats its first split. Users' text enters only by repr."""

from typing import Any

from leakbench.centring import offset_of
from leakbench.component import SEED_PLACEHOLDER, Component, parameters, seed_name
from leakbench.data.dataset import Dataset
from leakbench.learners import CatBoost, learner_for
from leakbench.models import accepts, for_task, may_centre
from leakbench.trial import Setting


def pipeline_code(setting: Setting, data: Dataset, seed: int) -> str:
    return _Program(setting, data, seed).text()


class _Program:
    def __init__(self, setting: Setting, data: Dataset, seed: int) -> None:
        self._setting, self._data, self._seed = setting, data, seed
        self._imports: set[str] = set()
        self._kind = setting.encoder.target.removeprefix("leakbench.").rpartition(".")[2]
        if not setting.encoder.is_builtin:
            self._kind = "transformer"

    def text(self) -> str:
        reading = _call(self._name("leakbench.read_table"), [], self._setting.data.params)
        body = [
            f"table = {reading}",
            "X, y = table.X, table.y"
            + ("  # y counts into table.classes" * bool(self._data.classes)),
            *self._columns(),
            *self._split(),
            "",
            f"pipeline = {self._name('sklearn.pipeline.Pipeline')}([",
            *(f"    {step},".replace("\n", "\n    ") for step in self._steps()),
            "])",
            *self._fit(),
            *self._score(),
        ]
        return "\n".join([*sorted(self._imports), "", *body, ""])

    def _name(self, target: str) -> str:
        module, _, name = target.replace(":", ".").rpartition(".")
        self._imports.add(f"from {module} import {name}")
        return name

    def _built(self, part: Component, target: str, params: dict[str, Any], **defaults: Any) -> str:
        keywords = defaults | params
        if (name := seed_name(part.load(target))) and keywords.get(name) is None:
            keywords[name] = self._seed
        keywords = {key: self._value(part, value) for key, value in keywords.items()}
        arguments = keywords.pop("_args_", [])
        if keywords.pop("_partial_", False):
            return _call(
                self._name("functools.partial"), [_Code(self._name(target)), *arguments], keywords
            )
        return _call(self._name(target), arguments, keywords)

    def _value(self, part: Component, value: Any) -> Any:
        if isinstance(value, dict) and "_target_" in value:
            params = {key: item for key, item in value.items() if key != "_target_"}
            return _Code(self._built(part, value["_target_"], params))
        if isinstance(value, list):
            return [self._value(part, item) for item in value]
        return self._seed if value == SEED_PLACEHOLDER else value

    def _columns(self) -> list[str]:
        if self._kind != "Native":
            return []
        return [
            "# Boosters misread many names, so columns and levels go by number.",
            'X.columns = [f"f{i}" for i in range(X.shape[1])]',
            'for name in X.select_dtypes("category"):',
            "    X[name] = X[name].cat.rename_categories(range(len(X[name].cat.categories)))",
        ]

    def _split(self) -> list[str]:
        split, rows = self._setting.split, "range(len(y))"
        options = {"test_size": split.params.get("test_size"), "random_state": self._seed}
        if split.target.endswith("splits.random"):
            function = self._name("sklearn.model_selection.train_test_split")
            return [f"train, valid = {_call(function, [_Code(rows)], options)}"]
        if split.target.endswith("splits.by_group"):
            splitter = _call(self._name("sklearn.model_selection.GroupShuffleSplit"), [], options)
            return [
                f"splitter = {splitter}",
                "train, valid = next(splitter.split(X, y, table.groups))",
            ]
        train, valid = split.build(self._seed, self._data)
        if split.target.endswith("splits.by_time") and self._data.time is not None:
            start, end = self._data.time[valid].min(), self._data.time[valid].max()
            window = f"({start} <= table.time) & (table.time <= {end})"
            return [f"train, valid = table.time < {start}, {window}"]
        return [f"train, valid = {train.tolist()}, {valid.tolist()}"]

    def _steps(self) -> list[str]:
        model = for_task(self._setting.model, self._data.task)
        learner, steps = learner_for(model), []
        if self._kind == "Drop" and not self._data.numeric:
            kind = "Regressor" if self._data.task == "regression" else "Classifier"
            prior = self._name(f"sklearn.dummy.Dummy{kind}")
            return [f'("prior", {prior}())']
        options = learner.options(model, 1, self._kind == "Native")
        options = {k: v for k, v in options.items() if k not in ("n_jobs", "thread_count")}
        if isinstance(learner, CatBoost):
            options["verbose"] = False
        estimator = model.build(self._seed, **options)
        if self._kind != "Native":
            encoder = [] if self._kind == "Drop" else [_Code(self._encoder())]
            is_dense = self._kind == "transformer" and not accepts(estimator, "sparse")
            step = self._name("leakbench.steps.EncodeCategories")
            steps.append(f'("encode", {_call(step, encoder, {"dense": True} if is_dense else {})})')
        if not learner.takes_categories and not accepts(estimator, "allow_nan"):
            imputer = self._name("sklearn.impute.SimpleImputer")
            steps.append(f'("impute", {imputer}(strategy="median", keep_empty_features=True))')
        if model.traits.get("standardize"):
            steps.append(f'("scale", {self._name("leakbench.steps.Standardize")}())')
        code = self._built(model, model.target, model.params, **options)
        if may_centre(model, self._data.task) and offset_of(self._data.y):
            code = f"{self._name('leakbench.steps.Centred')}({code})"
        return [*steps, f'("model", {code})']

    def _encoder(self) -> str:
        encoder = self._setting.encoder
        if self._kind == "transformer":
            return self._built(encoder, encoder.target, encoder.params)
        defaults = parameters(encoder.load())
        params = {k: v for k, v in encoder.params.items() if v != defaults[k].default}
        return self._built(encoder, "leakbench.TargetEncoder", params, target_type=self._data.task)

    def _fit(self) -> list[str]:
        names = [name for name in ("groups", "time") if getattr(self._data, name) is not None]
        rows = "X.iloc[train], y.iloc[train]"
        if self._kind == "Recipe" and self._setting.encoder.params["scheme"] == "holdout":
            extra = "".join(f", {name}=table.{name}[train]" for name in names)
            return [
                f"encoded = pipeline[0].fit_transform({rows}{extra})",
                "usable = pipeline[0].encoder_.train_mask_",
                "pipeline[1:].fit(encoded[usable], y.iloc[train][usable])",
            ]
        if self._kind in ("Recipe", "transformer"):
            rows += "".join(f", encode__{name}=table.{name}[train]" for name in names)
        if self._kind == "Native" and isinstance(learner_for(self._setting.model), CatBoost):
            rows += ', model__cat_features=list(X.select_dtypes("category"))'
        return [f"pipeline.fit({rows})"]

    def _score(self) -> list[str]:
        if self._data.task == "regression":
            rmse = self._name("sklearn.metrics.root_mean_squared_error")
            return [
                f"score = {rmse}(y.iloc[valid], pipeline.predict(X.iloc[valid]))",
                'print("validation RMSE:", score)',
            ]
        lines = ["chances = pipeline.predict_proba(X.iloc[valid])"]
        train, _ = self._setting.split.build(self._seed, self._data)
        labels = "range(len(table.classes))"
        if len(set(self._data.y[train].tolist())) < len(self._data.classes):
            frame = self._name("pandas.DataFrame")
            lines += [
                f"chances = {frame}(chances, columns=pipeline.classes_)",
                f"chances = chances.reindex(columns={labels}, fill_value=0)",
            ]
        loss = self._name("sklearn.metrics.log_loss")
        return [
            *lines,
            f"score = {loss}(y.iloc[valid], chances, labels={labels})",
            'print("validation log loss:", score)',
        ]


class _Code(str):
    """Text that is already Python."""

    def __repr__(self) -> str:
        return str(self)


def _call(function: str, arguments: list[Any], keywords: dict[str, Any]) -> str:
    parts = [*map(repr, arguments), *(f"{key}={value!r}" for key, value in keywords.items())]
    if len(function) + len(", ".join(parts)) < 56:
        return f"{function}({', '.join(parts)})"
    lines = [""]
    for part in parts:
        if lines[-1] and len(lines[-1]) + len(part) > 62:
            lines.append("")
        lines[-1] += f"{part}, "
    return f"{function}(\n" + "".join(f"    {line.rstrip()}\n" for line in lines) + ")"
