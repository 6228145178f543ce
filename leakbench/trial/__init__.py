"""One trial, and its steps. Read trial.py first."""
