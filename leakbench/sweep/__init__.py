"""conf/ + overrides -> plan -> cache -> joblib workers -> a result folder."""
