import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, cross_val_predict

df = pd.read_csv("data.csv")
X = df[["x1", "x2"]].assign(day=pd.to_datetime(df.date).astype("int64"))
folds = GroupKFold(3).split(X, groups=df.customer)
chances = cross_val_predict(RandomForestClassifier(8), X, df.y, cv=folds, method="predict_proba")
print(log_loss(df.y, chances))
