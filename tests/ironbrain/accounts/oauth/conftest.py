import pytest


@pytest.fixture
def signed_in(owner):
    return owner.browser()
