"""The web view: presentation only."""
