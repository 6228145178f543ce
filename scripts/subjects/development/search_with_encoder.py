import joblib
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder

df = pd.read_csv("data.csv")
X_train, X_test, y_train, y_test = train_test_split(df.drop(columns="y"), df.y)
columns = make_column_transformer(
    (TargetEncoder(target_type="continuous"), ["cat", "customer"]),
    (OneHotEncoder(handle_unknown="ignore", sparse_output=False), ["kind"]),
    (StandardScaler(), ["x1", "x2"]),
)
pipeline = make_pipeline(columns, SelectKBest(f_regression, k=6), Ridge())
search = GridSearchCV(pipeline, {"ridge__alpha": [1, 100]}, cv=3, n_jobs=-1).fit(X_train, y_train)
print(search.score(X_train, y_train), search.score(X_test, y_test))
joblib.dump(search, "model.joblib")
