from datetime import timedelta

from django.utils import timezone

from outbox.models import Action, Decision, Revision, Status

TEXT = "thanks for your note. thursday at ten suits me, and i will bring the proofs. " * 6


def add_history(agent, account, count):
    """Finished actions, two a minute back from yesterday, each with a revision and a decision."""
    start = timezone.now() - timedelta(days=1)
    common = {"organization": agent.organization, "agent": agent, "owner": account.owner, "account_id": account.id}
    common |= {"kind": "send_email", "status": Status.SUCCEEDED, "expires_at": start, "summary": "anna@example.org"}
    common["outcomes"] = [{"item": "anna@example.org", "status": "succeeded"}]
    times = (start - timedelta(minutes=n // 2) for n in range(count))
    past = (
        Action(title=f"Past {n}", search_text=f"past {n} {TEXT}", created_at=at, **common) for n, at in enumerate(times)
    )
    actions = Action.objects.bulk_create(past, batch_size=1000)
    facts = {"recipients": ["anna@example.org"]}
    revisions = (
        Revision(action=each, number=1, content="{}", facts=facts, created_at=each.created_at) for each in actions
    )
    decisions = (
        Decision(revision=revision, verdict="approved", person=account.owner, created_at=revision.created_at)
        for revision in Revision.objects.bulk_create(revisions, batch_size=1000)
    )
    Decision.objects.bulk_create(decisions, batch_size=1000)
