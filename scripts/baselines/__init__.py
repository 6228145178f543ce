"""The same work as leakbench's, done in the usual ways."""
