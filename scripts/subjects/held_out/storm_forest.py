import matplotlib.pyplot as plt
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import ConfusionMatrixDisplay, classification_report
from sklearn.model_selection import train_test_split
from sklearn.utils import resample

storms = pd.read_csv("data.csv")
storms["month"] = pd.to_datetime(storms["date"]).dt.month
storms["year"] = pd.to_datetime(storms["date"]).dt.year

# give every status the same weight
largest = storms["y"].value_counts().max()
parts = [resample(part, n_samples=largest, random_state=5) for _, part in storms.groupby("y")]
storms = pd.concat(parts, ignore_index=True)

X = storms[["x1", "x2", "month", "year"]]
X_train, X_test, y_train, y_test = train_test_split(X, storms["y"], random_state=5)

forest = RandomForestClassifier(n_estimators=30, n_jobs=-1, random_state=5)
forest.fit(X_train, y_train)
pred = forest.predict(X_test)
print(classification_report(y_test, pred))
ConfusionMatrixDisplay.from_predictions(y_test, pred)
plt.savefig("confusion.png")
