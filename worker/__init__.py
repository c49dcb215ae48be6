"""Everything that calls a model or runs code."""
