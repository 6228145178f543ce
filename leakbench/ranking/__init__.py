"""A user's table: its profile, the run, the verdicts, and the exported pipeline."""
