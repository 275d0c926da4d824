"""`auto` and `chat`: plan, validate, assess. What a model plans is untrusted input."""
