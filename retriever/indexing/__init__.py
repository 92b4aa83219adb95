"""From what changed on disk to a published index."""
