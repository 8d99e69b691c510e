"""Rule files, and the catalogue of those that ship with gdew."""
