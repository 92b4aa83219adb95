"""From query images to matches, verdicts and a lot's summary."""
