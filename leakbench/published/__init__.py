"""An article's figures: where they are, their verdicts, and their tables."""
