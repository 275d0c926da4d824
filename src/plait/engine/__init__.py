"""The rules of a run: fold records into state, and decide what comes next. No I/O."""
