"""`make bench [ARGS="SUITE ..."]`. Ratios are measured side by side; keep the machine idle."""
