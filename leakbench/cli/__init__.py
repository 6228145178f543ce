"""Arguments in, library calls out."""
