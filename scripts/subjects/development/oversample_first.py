import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import classification_report
from sklearn.model_selection import train_test_split

df = pd.read_csv("data.csv")
late = df[df.y == 1]
df = pd.concat([df, late.sample(len(df) - 2 * len(late), replace=True)], ignore_index=True)
X_train, X_test, y_train, y_test = train_test_split(df[["x1", "x2"]].values, df.y.values)
model = ExtraTreesClassifier(15).fit(X_train, y_train)
print(classification_report(y_test, model.predict(X_test)))
