"""Arrays, bounds and errors, which every layer shares."""
