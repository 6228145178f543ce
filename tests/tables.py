import numpy as np
import pandas as pd


def sales(rows=300, seed=0):
    """Each shop has its own chance of a sale."""
    random = np.random.default_rng(seed)
    shop, price = random.integers(0, 12, rows), random.normal(1500, 400, rows).round(2)
    score = random.normal(0, 2, 12)[shop] + (price - 1500) / 500 + random.normal(size=rows)
    return pd.DataFrame(
        {
            "shop_id": shop * 7,
            "region": random.choice(["NA", "EU", "Österreich", "Genève"], rows),
            "price": price,
            "day": pd.Timestamp("2021-01-01") + pd.to_timedelta(random.integers(0, 90, rows), "D"),
            "sold": np.where(score > np.median(score), "yes", "no"),
            "grade": pd.qcut(score, 3, labels=["low", "mid", "top"]).astype(str),
            "revenue": score.round(3),
        }
    )
