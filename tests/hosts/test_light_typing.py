"""The hook's stand-in for `NamedTuple` must act as the real one, which every other command has."""

import subprocess
import sys

USES = """
import json
from plait.light_typing import NamedTuple

class Point(NamedTuple):
    x: int
    y: int = 2
    label: str = "a"

    @property
    def total(self):
        return self.x + self.y

point = Point(1, label="b")
print(point, point.total, point._replace(y=5), point._asdict(), Point._fields, json.dumps(point))
print(Point(1) == (1, 2, "a"), Point(*point) in {point}, Point(y=1, x=0), Point._field_defaults)
for values, named in (((), {}), ((1, 2, 3, 4), {}), ((1,), {"x": 1}), ((1,), {"z": 1})):
    try:
        print(Point(*values, **named))
    except TypeError:
        print("refused")
print(NamedTuple.__module__)
"""


def printed(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()


def test_the_stand_in_for_a_named_tuple_acts_as_the_real_one():
    *light, origin = printed(f"import plait.hosts.hook\n{USES}")
    *real, real_origin = printed(USES)
    assert light == real
    assert real.count("refused") == 4
    assert real_origin == "typing"
    assert origin == ("plait.light_typing" if sys.version_info < (3, 14) else "typing")
