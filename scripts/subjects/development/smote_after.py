import pandas as pd
from imblearn.over_sampling import SMOTE
from sklearn.metrics import accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

df = pd.read_csv("data.csv")
X = pd.get_dummies(df[["kind", "x1", "x2"]], dtype=float)
X_train, X_test, y_train, y_test = train_test_split(X, df.y, stratify=df.y)
X_more, y_more = SMOTE().fit_resample(X_train, y_train)
scaler = StandardScaler()
model = KNeighborsClassifier().fit(scaler.fit_transform(X_more), y_more)
print(accuracy_score(y_test, model.predict(scaler.transform(X_test))))
