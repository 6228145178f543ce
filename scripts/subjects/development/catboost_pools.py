import numpy as np
import pandas as pd
from catboost import CatBoostRegressor, Pool

df = pd.read_csv("data.csv").sample(frac=1, random_state=3)
train, valid = (
    Pool(side[["cat", "customer", "x1"]], np.log1p(side.y), cat_features=["cat", "customer"])
    for side in (df[:4500], df[4500:])
)
CatBoostRegressor(iterations=25, verbose=False).fit(train, eval_set=valid).save_model("model.cbm")
