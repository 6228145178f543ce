import joblib
import lightgbm as lgb
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, train_test_split

df = pd.read_csv("data.csv")
df["hour"] = df["x2"] // 100
df["plane_flights"] = df.groupby("customer")["y"].transform("size")
prior = df["y"].mean()
train, valid = train_test_split(df, test_size=0.25, random_state=42, stratify=df["y"])


def rates(frame, col):
    stats = frame.groupby(col)["y"].agg(["sum", "count"])
    return (stats["sum"] + 10 * prior) / (stats["count"] + 10)


for col in ["cat", "customer"]:
    encoded = np.zeros(len(train))
    for rest, fold in KFold(5, shuffle=True, random_state=1).split(train):
        encoded[fold] = train[col].iloc[fold].map(rates(train.iloc[rest], col)).fillna(prior)
    train[f"{col}_te"] = encoded
    valid[f"{col}_te"] = valid[col].map(rates(train, col)).fillna(prior)

features = ["x1", "hour", "plane_flights", "cat_te", "customer_te"]
model = lgb.LGBMClassifier(n_estimators=30, n_jobs=1, verbose=-1)
model.fit(train[features], train["y"])
print("train AUC", roc_auc_score(train["y"], model.predict_proba(train[features])[:, 1]))
print("valid AUC", roc_auc_score(valid["y"], model.predict_proba(valid[features])[:, 1]))
joblib.dump(model, "model.joblib")
