"""Judges a check by experiment: it is run on other combinations of old and new files.

`rules` says which experiment comes next and what the results mean. `trees` composes the files,
and `reporters` and `inventory` find out what each test did.
"""
