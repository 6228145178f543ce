import numpy as np
import pytest
from sklearn.model_selection import StratifiedKFold, train_test_split

from leakbench.data import splits
from leakbench.data.dataset import Dataset


@pytest.mark.parametrize("seed", range(10))
def test_rolling_origins_train_only_on_the_past_and_never_share_a_row(seed):
    random = np.random.default_rng(seed)
    time = np.append(np.arange(6), random.zipf(1.5, 200) % 30)
    data = Dataset(np.zeros(len(time)), {}, time=time)
    windows = [splits.by_time(data, 5, origin) for origin in range(5)]
    for train, valid in windows:
        assert list(train) == list(np.flatnonzero(time < time[valid].min()))
        assert len(train)
    validated = np.concatenate([valid for _, valid in windows])
    assert len(set(validated)) == len(validated) == len(time) - len(windows[0][0])


def test_tuning_folds_are_those_of_a_grid_search():
    y = np.random.default_rng(0).integers(0, 2, 101)
    rows, _ = train_test_split(np.arange(101), test_size=0.25, random_state=10)
    for seed, (train, valid) in enumerate(StratifiedKFold(3).split(rows, y[rows])):
        ours = splits.tuning_fold(Dataset(y, {}), 0.25, 3, 10, seed)
        assert [list(part) for part in ours] == [list(rows[train]), list(rows[valid])]
