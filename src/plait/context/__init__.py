"""What agents' context files cost, whether they are sound, and whether they help."""
