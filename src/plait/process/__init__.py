"""The only code that starts or ends a process."""
