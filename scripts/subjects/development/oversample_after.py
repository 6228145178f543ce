import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split
from sklearn.utils import resample

df = pd.read_csv("data.csv")
df["day"] = pd.to_datetime(df.date).dt.dayofyear
X_train, X_test, y_train, y_test = train_test_split(
    df[["x1", "x2", "day"]].values, df.y.values, stratify=df.y
)
more = resample(X_train[y_train == 1], n_samples=int((y_train == 0).sum() - y_train.sum()))
model = ExtraTreesClassifier(15).fit(np.r_[X_train, more], np.r_[y_train, np.ones(len(more), int)])
print(f1_score(y_train, model.predict(X_train)), f1_score(y_test, model.predict(X_test)))
