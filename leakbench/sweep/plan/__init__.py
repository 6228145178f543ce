"""From configs and overrides to settings and seeds. Only this folder knows Hydra."""
