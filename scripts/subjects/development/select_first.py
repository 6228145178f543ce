import pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate
from sklearn.preprocessing import OneHotEncoder

df = pd.read_csv("data.csv")
X = OneHotEncoder().fit_transform(df[["cat", "customer"]])
X = SelectKBest(k=400).fit_transform(X, df.y)
print(cross_validate(LogisticRegression(), X, df.y, cv=3, scoring="roc_auc")["test_score"])
