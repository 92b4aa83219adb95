"""Questions about a whole index: how good it is, what separates its classes, what repeats."""
