"""Every weight and threshold of the router.

A term that only one skill uses, once, in a description of usual length, is worth about 1.
"""

from typing import NamedTuple

from plait.config import config_path, read_table
from plait.errors import PlaitError
from plait.text import did_you_mean


class Thresholds(NamedTuple):
    """Each is from 0 to 1. The `[router]` table of the settings overrides them."""

    floor: float = 0.49
    """With less confidence than this, the answer is `no_match`."""
    match: float = 0.5
    """The least confidence for `matched`."""
    tie: float = 0.84
    """A runner-up with this share of the leader's evidence makes the answer `ambiguous`."""
    conflict: float = 0.7
    """The same, for declared rivals that both claim an object of the request."""
    plan: float = 0.65
    """The least confidence in each job of a plan."""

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


class Field(NamedTuple):
    weight: float
    usual_length: float
    length_penalty: float


# Indexing, by BM25F. Usual lengths are fixed, so that one skill's edit changes no other's entry.
NAME = Field(2.0, 2.3, 0.5)
DESCRIPTION = Field(1.0, 35, 0.35)
ELSEWHERE = Field(0.2, 1, 0)
BODY = Field(0.15, 500, 0.75)
SATURATION = 1.3
BODY_CHARACTERS = 12_000

# The request.
REQUEST_CHARACTERS = 20_000
EVERYDAY = 0.4
REPEAT = 0.25  # A term said n times counts n to this power.
RARITY = 1.05  # The power of the inverse document frequency.
FRAGMENT = 0.9  # Two characters of a script without spaces,
UNKNOWN_FRAGMENT = 0.3  # and what is left of that if no skill has them.
PAIR = 0.3
IN_PASSING = 0.5  # A skill to which a term is worth less than this is only partly its user.
OPENING_TERMS = 9  # A request states its job first: a term this far in counts 1/√2.
IMAGINED_SKILLS = 20  # Added to the library's size, or no term of a tiny library would be rare.

# Retrieval.
SHORTLIST = 20
MOST_POSTINGS = 60_000  # Past this, the commonest terms count only for the shortlist.
PHRASE_WORD = 0.7  # Brings a skill into the shortlist, and counts for nothing there.

# Ranking: what is added,
PHRASES = {
    "alias": 1.6,
    "intent": 1.6,
    "use_when": 1.6,
    "keyword": 1.6,
    "capability": 1.0,
    "object": 0.6,
    "action": 0.3,
    "trigger": 0.5,
}
PART_OF_PHRASE = 0.5
WHOLE_NAME = 0.3
NAMED = 0.5
CALLED = 3.0
# and what the sum is multiplied by.
NAME_AS_WORD = 0.4
LONGER_NAME_FITS = 0.75
SHORTER_NAME_FITS = 0.83
FOREIGN_OBJECT = 0.4
OVERRULED_REFUSAL = 0.85

# Confidence is 0.5 where the evidence equals the bar.
BAR = 0.78
USUAL_LIBRARY = 200
CROWDING = 0.5  # More skills, more chance matches: the bar grows as this power of log(size).
LONE_WORD = 1.3  # The bar rises when the leader rests on one word of a longer request.

# Plans.
MOST_JOBS = 3
MOST_CLAUSES = 6
OTHER_JOB = 0.4  # A job is separate if the plan's other skills have under this share of it.

# With an embedding model.
SEMANTIC_SHORTLIST = 8
NEAREST = 5  # Join the shortlist by their stored vector.
OPENING_TOKENS = 20  # A token this far into the request counts half towards its meaning.
MEANING = 2.2
USUAL_MEANING = 0.25
OPENING_SHARE = 0.2  # Of the meaning, from the start of the body; the rest is the best passage's.
OPENING_CHARACTERS = 1000
MOST_SENTENCES = 5
MOST_TRIGGERS = 30
RELATED_WORDS = 0.7
UNRELATED_WORDS = 0.3  # The cosine up to which two words count as unrelated.
SEMANTIC_BAR = 1.3
DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

# Two skills would be confused if this share of their descriptions' terms is common.
LOOKALIKE = 0.6
