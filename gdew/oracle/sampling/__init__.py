"""Drawing points that meet the declarations and the facts."""
