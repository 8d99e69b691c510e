"""From the notation to the index form."""
