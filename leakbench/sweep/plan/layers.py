"""Stack defaults, an experiment and the command line into one layer of overrides an arm."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from leakbench._utils.errors import UsageError
from leakbench._utils.wording import suggest
from leakbench.sweep.plan.overrides import Overrides
from leakbench.trial import GROUPS


def arm_layers(
    defaults: Overrides, shared: Overrides, arms: dict[str, Overrides], user: Overrides
) -> Iterator[tuple[str, Overrides]]:
    """Each arm's name, and its overrides over the experiment's and under the user's."""
    for name, own in arms.items():
        layer = defaults | shared | own
        replaced = [g for g in GROUPS if g in user and user[g].values != layer[g].values]
        # An arm's parameters belong to its own encoder or model, and go when that goes.
        own = {key: o for key, o in own.items() if not (o.parameter and o.group in replaced)}
        still_itself = not {"encoder", "model"} & set(replaced)
        layer = {key: o for key, o in (shared | own).items() if key not in user} | user
        layer = {key: o for key, o in defaults.items() if key != "split"} | layer
        yield from ((name if still_itself else "", one) for one in _unzipped(layer))


def _unzipped(layer: Overrides) -> Iterator[Overrides]:
    """`zip=[a,b]` makes the keys a and b take their values in step, not in every combination."""
    if "zip" not in layer:
        yield layer
        return
    given = layer.pop("zip").values
    bundles = list(given[0]) if len(given) == 1 and isinstance(given[0], list) else list(given)
    bundles = bundles if all(isinstance(bundle, list) for bundle in bundles) else [bundles]
    for keys in bundles:
        for key in (key for key in keys if str(key) not in layer):
            raise UsageError(f"zip names {key}, which no override sweeps. {suggest(key, layer)}")
        if len({len(layer[key].values) for key in keys}) != 1:
            counts = ", ".join(f"{key} has {len(layer[key].values)}" for key in keys)
            raise UsageError(f"zip needs as many values for each of its keys, but {counts}.")
    for steps in product(*(range(len(layer[keys[0]].values)) for keys in bundles)):
        chosen = {key: step for keys, step in zip(bundles, steps, strict=True) for key in keys}
        yield layer | {
            k: replace(layer[k], values=layer[k].values[i:][:1]) for k, i in chosen.items()
        }
