import re

from ironbrain.accounts.models import Person
from outbox.models import Action
from tests.outbox.examples import sending_account
from tests.outbox.pages.history import add_history


def test_the_admins_pages_hold_each_action_once_and_the_newest_first(owner, smtp):
    add_history(owner.agent().row, sending_account(owner, smtp), 130)
    Person.objects.filter(id=owner.person.id).update(is_staff=True, is_superuser=True)
    pages = [owner.browser().get("/admin/outbox/action/", {"p": page, "kind": "send_email"}).text for page in (1, 2)]
    listed = re.findall(r"/action/([0-9a-f-]{36})/change/", "".join(pages))
    assert listed == [str(action.id) for action in Action.objects.order_by("-created_at", "-id")]
