import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import train_test_split

train, test = train_test_split(pd.read_csv("data.csv"))
means = train.groupby("cat", as_index=False).agg(cat_mean=("y", "mean"))
train, test = means.merge(train), test.merge(means, how="left").fillna(0)
columns = ["cat_mean", "x1", "x2"]
forest = RandomForestRegressor(15, max_depth=6, n_jobs=-1).fit(train[columns], train.y)
print(mean_absolute_error(test.y, forest.predict(test[columns])))
