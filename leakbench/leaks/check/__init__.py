"""The check of tables: leaks that are already in the data."""
