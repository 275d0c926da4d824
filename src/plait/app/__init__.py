"""What a user can ask for. Typed options go in; results and events come out. Nothing here prints.

The terminal, the web view and the Python API are three fronts on these functions.
"""
