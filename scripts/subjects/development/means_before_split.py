import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

df = pd.read_csv("data.csv")
shares = pd.crosstab(df.cat, df.y, normalize="index")
X = shares.loc[df.cat].to_numpy()
print(cross_val_score(LogisticRegression(), X, df.y.to_numpy(), cv=3, n_jobs=2))
