import pytest

from tests.support.skills_user import User


@pytest.fixture
def user(box):
    return User(box)
