from lightgbm import LGBMClassifier
from sklearn.compose import ColumnTransformer
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline

from leakbench import TargetEncoder, read_table

table = read_table(path="sales.csv", target="sold")
X, y = table.X, table.y  # y counts into table.classes
numeric = list(X.select_dtypes("number"))
categorical = list(X.select_dtypes("category"))
train, valid = train_test_split(
    range(len(y)),
    test_size=0.2,
    random_state=0,
)

pipeline = Pipeline(
    [
        (
            "encode",
            ColumnTransformer(
                [
                    ("numeric", "passthrough", numeric),
                    (
                        "categorical",
                        TargetEncoder(
                            target_type="binary",
                            shrinkage="m_estimate",
                            m=0.0,
                            prior="global",
                            random_state=0,
                        ),
                        categorical,
                    ),
                ]
            ),
        ),
        (
            "model",
            LGBMClassifier(
                verbosity=-1,
                deterministic=True,
                force_col_wise=True,
                n_estimators=10,
                learning_rate=0.1,
                random_state=0,
            ),
        ),
    ]
)
pipeline.fit(X.iloc[train], y.iloc[train])
chances = pipeline.predict_proba(X.iloc[valid])
score = log_loss(y.iloc[valid], chances, labels=range(len(table.classes)))
print("validation log loss:", score)
