"""The settings of a target encoder, which the configs and the transformer share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from functools import partial
from itertools import combinations
from typing import Annotated, Any, Literal

from leakbench.arrays import Floats
from leakbench.component import parameters
from leakbench.encoders.evidence import Evidence
from leakbench.encoders.schemes import SCHEMES, Layout, TrainingRows
from leakbench.encoders.shrinkages import SHRINKAGES
from leakbench.errors import UsageError, suggest
from leakbench.limits import SEED, Between, check_arguments


@dataclass(eq=False, repr=False)
class Recipe:
    """`leakbench.TargetEncoder` documents the fields."""

    scheme: Literal["naive", "loo", "holdout", "kfold", "ordered"] = "kfold"
    shrinkage: Literal["auto", "m_estimate", "james_stein", "pooled", "fixed", "sigmoid"] = "auto"
    m: Annotated[float | None, Between(0, or_none=True)] = None
    cv: Any = 5
    prior: str | float = "auto"
    permutations: Annotated[int, Between(1, 10_000, whole=True)] = 1
    blend: Annotated[float, Between(0, 1)] = 0.5
    midpoint: Annotated[float, Between()] = 20.0
    width: Annotated[float, Between(0, exclusive=True)] = 10.0
    noise: Annotated[float, Between(0)] = 0.0
    joint: Any = None
    random_state: Any = 0

    def _check(self, prefix: str = "") -> None:
        values = {field.name: getattr(self, field.name) for field in fields(Recipe)}
        check_arguments(Recipe, values, prefix)
        if isinstance(self.cv, str) or not (
            hasattr(self.cv, "split") or isinstance(self.cv, Iterable)
        ):
            Between(2, whole=True).check(prefix + "cv", self.cv)
        if not (self.random_state is None or hasattr(self.random_state, "randint")):
            SEED.check(prefix + "random_state", self.random_state)
        if not isinstance(self.prior, str):
            Between().check(prefix + "prior", self.prior)
        elif self.prior not in ("auto", "global"):
            raise UsageError(f"{prefix}prior must be auto, global or a number, not {self.prior!r}.")
        if self.joint not in (None, "pairs") and not _is_list_of_combinations(self.joint):
            raise UsageError(
                f"{prefix}joint must be 'pairs' or a list of column combinations such as "
                f"[['a', 'b']], not {self.joint!r}."
            )


def in_effect(recipe: Recipe, prefix: str = "") -> dict[str, Any]:
    """The checked settings that decide the result, with the defaults filled in."""
    recipe._check(prefix)
    shrinkage = _shrinkage_name(recipe)
    return {
        "scheme": recipe.scheme,
        **_arguments(recipe, SCHEMES[recipe.scheme]),
        "shrinkage": shrinkage,
        **_arguments(recipe, SHRINKAGES[shrinkage]),
        "prior": recipe.prior,
        "noise": recipe.noise,
        **({} if recipe.joint is None else {"joint": recipe.joint}),
    }


def layout(recipe: Recipe, rows: TrainingRows) -> Layout:
    scheme = SCHEMES[recipe.scheme]
    return scheme(rows, **_arguments(recipe, scheme))


def shrinker(recipe: Recipe) -> Callable[[Evidence], Floats]:
    shrinkage = SHRINKAGES[_shrinkage_name(recipe)]
    return partial(shrinkage, **_arguments(recipe, shrinkage))


def joint_positions(recipe: Recipe, names: Sequence[Any]) -> list[tuple[int, ...]]:
    """The columns of each combination, which `joint` gives by name or by position."""
    if recipe.joint == "pairs":
        return list(combinations(range(len(names)), 2))
    position = {i: i for i in range(len(names))} | {name: i for i, name in enumerate(names)}
    for column in (column for columns in recipe.joint or () for column in columns):
        if column not in position:
            raise UsageError(f"joint names no column: {column!r}. {suggest(column, names)}")
    return [tuple(position[column] for column in columns) for columns in recipe.joint or ()]


def _shrinkage_name(recipe: Recipe) -> str:
    if recipe.shrinkage != "auto":
        return recipe.shrinkage
    return "pooled" if recipe.m is None else "m_estimate"


def _arguments(recipe: Recipe, function: Callable[..., Any]) -> dict[str, Any]:
    """A scheme or shrinkage names the settings that it takes after its first parameter."""
    values = {name: getattr(recipe, name) for name in list(parameters(function))[1:]}
    return values | {"m": 1.0} if values.get("m", 0) is None else values


def _is_list_of_combinations(joint: Any) -> bool:
    return isinstance(joint, list | tuple) and all(
        isinstance(columns, list | tuple) and len(columns) > 1 for columns in joint
    )
