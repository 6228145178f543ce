import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, train_test_split

df = pd.read_csv("data.csv")
train, test = train_test_split(df, test_size=0.25, stratify=df.y, random_state=1)
train, test = train.copy(), test.copy()
train["cat_te"] = np.nan
for rest, fold in StratifiedKFold(5, shuffle=True, random_state=0).split(train, train.y):
    means = train.iloc[rest].groupby("cat").y.mean()
    train.loc[train.index[fold], "cat_te"] = train.cat.iloc[fold].map(means)
test["cat_te"] = test.cat.map(train.groupby("cat").y.mean())
features = ["cat_te", "x1", "x2"]
model = LGBMClassifier(n_estimators=30, verbosity=-1).fit(train[features], train.y)
print("train", roc_auc_score(train.y, model.predict_proba(train[features])[:, 1]))
print("test", roc_auc_score(test.y, model.predict_proba(test[features])[:, 1]))
