"""Find skills, and route a request to the right one or to none.

    from plait.skills import Library, Router

    with Router(Library.installed()) as router:
        answer = router.route("proofread this chapter")
        print(answer.status, answer.skills)

Nothing here runs a skill or starts a process. Failures that a user can mend raise `PlaitError`.
"""

from plait.skills.answer import Answer, Ranked
from plait.skills.library import Catalog, Library
from plait.skills.places import Place
from plait.skills.router import Router, is_known_command
from plait.skills.skill import Skill
from plait.skills.tuning import Thresholds

__all__ = [
    "Answer",
    "Catalog",
    "Library",
    "Place",
    "Ranked",
    "Router",
    "Skill",
    "Thresholds",
    "is_known_command",
]
