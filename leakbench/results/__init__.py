"""The result files, and the statistics on them."""
