"""The article's 64 booster fits and nothing else, one thread each, on all cores."""

from joblib import Parallel, delayed


def fit(data: int | str, seed: int) -> list[float]:
    from scripts.baselines import protocol as p

    if isinstance(data, int):
        return p.catboost_aucs(p.noise(data, seed), seed, threads=1)
    if data == "native":
        return p.catboost_aucs(p.signal(seed), seed, threads=1)
    return p.lightgbm_aucs(p.encoded(p.signal(seed), data, seed), seed, threads=1)


if __name__ == "__main__":
    work: list[int | str] = [10, 100, 1000, 3000, "native", "drop", "naive", "kfold"]
    print(len(Parallel(-1)(delayed(fit)(data, seed) for data in work for seed in range(8))))
