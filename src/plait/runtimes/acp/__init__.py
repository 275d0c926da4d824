"""Any agent that speaks the Agent Client Protocol. Only a run that uses one imports this."""
