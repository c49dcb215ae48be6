"""Two made-up models and a task family whose true score is known for every skill."""
