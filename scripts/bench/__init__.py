"""`make bench [ARGS="SUITE ..."]`. Ratios are measured side by side, on an otherwise idle machine."""
