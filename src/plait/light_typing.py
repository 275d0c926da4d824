"""The names of `typing` that the prompt hook's modules use, without the cost of importing it.

That import, and the checks that it makes for each class, would be a sixth of the hook's time.
Only the hook gets the stand-ins. Type checkers and every other command get the real names.
"""

import sys
from operator import itemgetter

__all__ = ["TYPE_CHECKING", "Any", "BinaryIO", "NamedTuple", "NoReturn", "Self", "TypedDict"]

TYPE_CHECKING = False

_IS_HOOK = "plait.hosts.hook" in sys.modules and "typing" not in sys.modules

# From 3.14 on, a class's namespace no longer holds its annotations.
if TYPE_CHECKING or not _IS_HOOK or sys.version_info >= (3, 14):
    from typing import Any, BinaryIO, NamedTuple, NoReturn, Self, TypedDict
else:

    class _Record(tuple):
        """What `collections.namedtuple` makes, which compiles code for each class."""

        __slots__ = ()

        def __new__(cls, /, *values, **named):
            if named or len(values) != len(cls._fields):
                rest, given = cls._fields[len(values) :], cls._field_defaults | named
                if len(values) > len(cls._fields) or not named.keys() <= {*rest} <= given.keys():
                    raise TypeError(f"{cls.__name__} has the fields {cls._fields}")
                values = (*values, *map(given.get, rest))
            return tuple.__new__(cls, values)

        def _asdict(self):
            return dict(zip(self._fields, self, strict=True))

        def _replace(self, /, **changes):
            return type(self)(**self._asdict() | changes)

        def __repr__(self):
            shown = ", ".join(f"{field}={value!r}" for field, value in self._asdict().items())
            return f"{type(self).__name__}({shown})"

    class _NamedTupleType(type):
        def __new__(cls, name, bases, namespace):
            if not bases:
                return super().__new__(cls, name, bases, namespace)
            fields = tuple(namespace["__annotations__"])
            defaults = {field: namespace[field] for field in fields if field in namespace}
            namespace |= {field: property(itemgetter(at)) for at, field in enumerate(fields)}
            namespace |= {"_fields": fields, "_field_defaults": defaults, "__slots__": ()}
            return type(name, (_Record,), namespace)

    class NamedTuple(metaclass=_NamedTupleType):
        pass

    Any = BinaryIO = NoReturn = Self = object
    TypedDict = dict
