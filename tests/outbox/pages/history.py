from datetime import timedelta

from django.utils import timezone

from outbox.models import Action, Status


def add_history(agent, account, count):
    """Finished actions, two a minute back from yesterday. They have no revisions, which lists never read."""
    start = timezone.now() - timedelta(days=1)
    common = {"organization": agent.organization, "agent": agent, "owner": account.owner, "account_id": account.id}
    common |= {"kind": "send_email", "status": Status.SUCCEEDED, "expires_at": start, "summary": "anna@example.org"}
    common["outcomes"] = [{"item": "anna@example.org", "status": "succeeded"}]
    past = (Action(title=f"Past {n}", created_at=start - timedelta(minutes=n // 2), **common) for n in range(count))
    Action.objects.bulk_create(past, batch_size=1000)
