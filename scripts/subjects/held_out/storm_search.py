import pandas as pd
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import Pipeline
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier


def prepare(df):
    table = pd.get_dummies(df[["x1", "x2", "kind"]], dtype=float)
    table["cell_visits"] = df["cat"].map(df["cat"].value_counts())
    return StandardScaler().fit_transform(table), df["y"].to_numpy()


def main():
    X, y = prepare(pd.read_csv("data.csv"))
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=11)
    steps = [
        ("balance", RandomOverSampler(random_state=11)),
        ("select", SelectKBest(k=8)),
        ("tree", DecisionTreeClassifier(random_state=11)),
    ]
    grid = {"tree__max_depth": [6, 14], "select__k": [5, 10]}
    search = GridSearchCV(Pipeline(steps), grid, cv=3, scoring="f1_macro").fit(X_train, y_train)
    print(search.best_params_)
    print("train F1:", search.score(X_train, y_train))
    print("test F1:", f1_score(y_test, search.predict(X_test), average="macro"))


if __name__ == "__main__":
    main()
