"""Code whose right verdict is known, on which the audit is measured."""
