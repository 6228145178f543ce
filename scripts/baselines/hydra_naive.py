"""One naive trial as a Hydra app, for `-m hydra/launcher=joblib +cardinality=... +seed=...`."""

from typing import Any

import hydra


@hydra.main(version_base="1.3")
def trial(config: Any) -> None:
    from scripts.baselines.protocol import naive_aucs

    print(naive_aucs(config.cardinality, config.seed))


if __name__ == "__main__":
    trial()
