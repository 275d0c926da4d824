"""From text to a checked, immutable graph."""
