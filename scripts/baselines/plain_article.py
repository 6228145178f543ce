"""The article's two tables, one fit after another, with the libraries' default threads."""

import numpy as np

from scripts.baselines import protocol as p

if __name__ == "__main__":
    for levels in p.CARDINALITIES:
        naive = [p.naive_aucs(levels, seed) for seed in p.SEEDS]
        catboost = [p.catboost_aucs(p.noise(levels, seed), seed) for seed in p.SEEDS]
        print(levels, np.mean(naive, axis=0), np.mean(catboost, axis=0))
    for method in ("drop", "naive", "kfold"):
        aucs = [p.lightgbm_aucs(p.encoded(p.signal(seed), method, seed), seed) for seed in p.SEEDS]
        print(method, np.mean(aucs, axis=0))
    print("catboost", np.mean([p.catboost_aucs(p.signal(seed), seed) for seed in p.SEEDS], axis=0))
