"""The router's constants. `benchmarks/routing_accuracy.py` cross-validates those that were chosen.

A term that only one skill uses, once, in a description of usual length, scores about 1.
"""

from plait.config import config_path, read_table
from plait.errors import PlaitError
from plait.light_typing import NamedTuple
from plait.text import did_you_mean


class Thresholds(NamedTuple):
    """Each is from 0 to 1. The `[router]` table of the settings overrides them."""

    floor: float = 0.49
    """With less confidence than this, the answer is `no_match`."""
    match: float = 0.5
    """The least confidence for `matched`."""
    tie: float = 0.84
    """A runner-up with this share of the leader's score makes the answer `ambiguous`."""
    conflict: float = 0.7
    """The same, for declared rivals that both claim an object of the request."""
    plan: float = 0.65
    """The least confidence in each job of a plan."""
    suggest: float = 0.46
    """The least cautious confidence with which a skill is given to someone who asked for none."""

    @classmethod
    def from_settings(cls) -> "Thresholds":
        table = read_table("router")
        for key, value in table.items():
            if key not in cls._fields:
                hint = did_you_mean(key, cls._fields, f"it takes {', '.join(cls._fields)}")
                raise PlaitError(f"{config_path()}: unknown setting '{key}' in [router]; {hint}")
            if type(value) not in (int, float) or not 0 <= value <= 1:
                raise PlaitError(f"{config_path()}: router.{key} must be a number from 0 to 1")
        thresholds = cls(**table)
        # Whichever of the two was set, the other gives way.
        if "floor" in table:
            return thresholds._replace(match=max(thresholds.floor, thresholds.match))
        return thresholds._replace(floor=min(thresholds.floor, thresholds.match))


# Ordinary BM25F. A field has a weight and a usual length. The lengths are fixed, so that an edit
# to one skill changes no other's entry in the index.
NAME, DESCRIPTION, BODY = (2.0, 2.3), (1.0, 35), (0.15, 500)
K1, B = 2.0, 0.75
EXTRA_SKILLS = 20  # Added to the library's size, or no term of a tiny library would be rare.

# Chosen by cross-validation.
PAIR = 0.3  # The weight of two neighbouring terms.
OPENING_TERMS = 5.0  # A request states its job first: a term this far in counts 3/4, the last 1/2.
EVERYDAY = 0.5  # The weight of a word such as "make" or "good".
MEANING = 1.5  # The weight of an embedding model's cosine,
UNRELATED = 0.25  # less the cosine of unrelated texts.

# Confidence is 0.5 where the score equals the bar. The bar rises in a larger library than this.
BAR, USUAL_LIBRARY = 0.8, 200

# What a manifest or a request states outright. Not cross-validated: the tests hold them.
PHRASE, WEAK_PHRASE = 1.6, 0.5
CALLED = 3.0
PENALTY = 0.4
OTHER_JOB = 0.4  # A job is separate if the plan's other skills have under this share of its score.

# Limits on the work for one skill or request.
BODY_CHARACTERS, REQUEST_CHARACTERS = 12_000, 20_000
SHORTLIST = 20
MOST_POSTINGS = 60_000  # Past this, the commonest terms count only for the shortlist.
MOST_JOBS, MOST_CLAUSES, MOST_NAMED = 3, 6, 3

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
