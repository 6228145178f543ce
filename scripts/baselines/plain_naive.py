"""4,000 naive trials in a loop."""

import numpy as np

from scripts.baselines.protocol import CARDINALITIES, naive_aucs

if __name__ == "__main__":
    for levels in CARDINALITIES:
        print(levels, np.mean([naive_aucs(levels, seed) for seed in range(1000)], axis=0))
