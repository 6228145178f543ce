# ordered with m = 1, then cut at 15 borders like CatBoost's own statistics.
_target_: sklearn.pipeline.make_pipeline
_args_:
  - {_target_: leakbench.TargetEncoder, scheme: ordered, m: 1.0}
  - _target_: sklearn.preprocessing.FunctionTransformer
    func: {_target_: leakbench.encoders.borders.cut, _partial_: true, borders: 15}
_leaks_: false
