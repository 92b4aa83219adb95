"""Whether two pictures are the same one, and how they differ."""
