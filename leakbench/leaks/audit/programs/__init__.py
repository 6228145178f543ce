"""Run a script or a notebook as it is written, in a guarded child process."""
