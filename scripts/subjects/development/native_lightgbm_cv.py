import lightgbm as lgb
import pandas as pd

df = pd.read_csv("data.csv")
X = df[["cat", "kind", "x1", "x2"]].astype({"cat": "category", "kind": "category"})
table = lgb.Dataset(X, df.y.astype("category").cat.codes)
settings = {"objective": "multiclass", "num_class": 4, "verbosity": -1}
print(lgb.cv(settings, table, 8, nfold=3))
