"""Finished trials, and the keys under which they are stored."""
