"""The audit of code: run it on random labels, and see what its features and scores know."""
