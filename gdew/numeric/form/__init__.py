"""The index form that both back ends print, and its algebra."""
