import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, cross_val_predict

df = pd.read_csv("data.csv")
X = df[["x1", "x2"]].assign(day=pd.to_datetime(df.date).astype("int64"))
folds = KFold(3, shuffle=True)
chances = cross_val_predict(RandomForestClassifier(8), X, df.y, cv=folds, method="predict_proba")
print(log_loss(df.y, chances))
