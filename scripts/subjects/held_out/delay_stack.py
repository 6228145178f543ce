import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler


class Stack:
    def __init__(self):
        self.base = ExtraTreesClassifier(30, min_samples_leaf=2, n_jobs=2, random_state=0)
        self.scaler = StandardScaler()
        self.meta = LogisticRegression(max_iter=300)

    def level_two(self, X):
        return np.column_stack([self.scaler.transform(X), self.base.predict_proba(X)[:, 1]])

    def fit(self, X, y):
        self.scaler.fit(X)
        self.base.fit(X, y)
        self.meta.fit(self.level_two(X), y)
        return self

    def predict(self, X):
        return self.meta.predict_proba(self.level_two(X))[:, 1]


data = pd.read_csv("data.csv", parse_dates=["date"])
X = data[["x1", "x2"]].assign(day=data["date"].dt.dayofyear, carrier=data["kind"].factorize()[0])
X_train, X_test, y_train, y_test = train_test_split(X, data["y"], test_size=0.3, random_state=3)
p = Stack().fit(X_train, y_train).predict(X_test)
print(f"AUC {roc_auc_score(y_test, p):.3f}, log loss {log_loss(y_test, p):.3f}")
