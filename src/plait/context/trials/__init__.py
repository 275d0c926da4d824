"""Only what the journals of earlier trials still run."""
