"""Pictures, pages and sheets made from results."""
