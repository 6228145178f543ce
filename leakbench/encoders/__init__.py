"""Target encoding as a scheme (whose labels a row may see) times a shrinkage (what it makes of
them), on integer level codes."""
