"""The measurements behind docs/findings.md."""
