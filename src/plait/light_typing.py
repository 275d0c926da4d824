"""The names of `typing` that the prompt hook's modules use, without the cost of importing it.

That import, and the checks that it makes for each class, would be a tenth of the hook's time.
Only the hook gets the stand-ins. Type checkers and every other command get the real names.
"""

import sys
from collections import namedtuple

__all__ = ["TYPE_CHECKING", "Any", "BinaryIO", "NamedTuple", "NoReturn", "Self", "TypedDict"]

TYPE_CHECKING = False

_IS_HOOK = "plait.hosts.hook" in sys.modules and "typing" not in sys.modules

# From 3.14 on, a class's namespace no longer holds its annotations.
if TYPE_CHECKING or not _IS_HOOK or sys.version_info >= (3, 14):
    from typing import Any, BinaryIO, NamedTuple, NoReturn, Self, TypedDict
else:

    class _NamedTupleType(type):
        def __new__(cls, name, bases, namespace):
            if not bases:
                return super().__new__(cls, name, bases, namespace)
            fields = namespace["__annotations__"]
            defaults = [namespace.pop(field) for field in fields if field in namespace]
            made = namedtuple(name, fields, defaults=defaults)
            for key, value in namespace.items():
                setattr(made, key, value)
            return made

    class NamedTuple(metaclass=_NamedTupleType):
        pass

    Any = BinaryIO = NoReturn = Self = object
    TypedDict = dict
