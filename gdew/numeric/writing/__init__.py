"""From the index form to Python text."""
