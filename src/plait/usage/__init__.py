"""How often each skill was used, against what it costs."""
