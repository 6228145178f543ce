"""What a setting's parts rule out in each other."""

from leakbench._utils.errors import UsageError
from leakbench.data import splits
from leakbench.trial import Setting
from leakbench.trial.features import Native
from leakbench.trial.learners import learner_for


def why_it_cannot_work(setting: Setting) -> str | None:
    if setting.encoder.calls(Native) and not learner_for(setting.model).takes_categories:
        return f"{setting.model.name} cannot take a raw categorical column"
    return None


def check_seeds(setting: Setting, seeds: tuple[int, ...]) -> None:
    """Where the seed picks a part of one table, a repeat would make the intervals too narrow."""
    parameter = splits.SEED_PICKS_FROM.get(setting.split.load())
    if parameter and not setting.data.takes_seed():
        parts = setting.split.params[parameter]
        if len({seed % parts for seed in seeds}) < len(seeds):
            raise UsageError(
                f"split={setting.split.name} has only {parts} {parameter}, and these seeds would "
                f"count one twice. Use seed=range(0,{parts}), or more split.{parameter}."
            )


def check_together(setting: Setting) -> None:
    """Refuse values that are possible one by one, but not together."""
    needs_a_column = setting.split.calls(splits.by_group, splits.by_time)
    if needs_a_column and setting.data.takes_seed():
        raise UsageError(f"split={setting.split.name} needs a real table, such as data=file.")
    rows, test_size = setting.data.params.get("rows"), setting.split.params.get("test_size")
    if setting.data.is_builtin and setting.split.is_builtin and rows and test_size:
        training, folds = splits.training_size(rows, test_size), setting.encoder.params.get("cv")
        if isinstance(folds, int) and folds > training:
            raise UsageError(f"encoder.cv={folds} is more folds than the {training} training rows.")
