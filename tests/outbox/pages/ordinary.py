"""Twenty actions of an ordinary day: known people, a few sentences, and mail as long as people's is."""

import pytest

from outbox.integrations.calendars.connecting import connect_caldav
from outbox.integrations.mail.models import Identity
from tests.outbox.integrations.mail.actions.desk import ANNA, mail

BEA = "bea@example.org"
THREAD = "\n\n".join(f"Point {number} of what we discussed, which needs an answer this week." for number in range(15))
SIGNATURE = "Robin Keller\nNorthwind Ltd\n1 Mill Lane, Leeds\nPhone 0113 496 0000\nRegistered in England"
NOTES = (
    "Thursday at ten suits me, and I will bring the proofs to you. The heavier paper is still within the budget.",
    "Could we fit the signs next month? Our workshop has two free weeks, and the timber has arrived.",
    "The figures for last quarter look right to me. Only the plotter has to be written off over three years.",
    "Here is what the printer wrote about the posters. Would you look at the second item before we pay?",
    "I have moved the walk-through to the afternoon, so that the hostel's guests are out while we measure.",
    "Many thanks for the linocuts! Everybody liked the heron best, so that one goes on the cover.",
    "We are closed between the holidays. Anything urgent reaches Jonas on his mobile until the third.",
    "This is the landlord's notice about the heating. Somebody has to leave the door open on Monday.",
    "Shall we order ink together this time? Above two hundred pounds the delivery costs nothing.",
    "Yes, sixty millimetres are fine for the arrows, and one more sign at the stairs makes sense too.",
    "The conference in Leipzig has published its programme, and I would like to hear the talk on stencils.",
    "For your files: the courier's confirmation that all fourteen boxes were handed over yesterday.",
)


@pytest.fixture
def ordinary_day(owner, desk, caldav):
    caldav.add_calendar("Work")
    connect_caldav(owner.caller, url=caldav.url, username=caldav.user, password=caldav.password)
    desk.receive(mail(sender=desk.imap.address, To=ANNA, Cc=BEA), folder="Gesendet")
    Identity.objects.update_or_create(
        account=desk.account, address=desk.account.address, defaults={"signature": SIGNATURE}
    )
    bodies = (f"Hi Anna,\n\n{note}\n\nBest wishes" for note in NOTES)
    claim = {"rationale": "Anna asked for it.", "confidence": 0.7}
    actions = []
    for turn in range(4):
        html = f"<h1>News</h1><p>{THREAD.replace(chr(10) * 2, '</p><p>')}</p>" if turn % 2 else None
        asked, passed = desk.receive(
            mail(f"Question {turn}", THREAD), mail(f"Invoice {turn}", THREAD, html=html, files=True)
        )
        news = desk.receive(*(mail(f"Newsletter {turn}.{number}") for number in range(2 * turn + 2)))
        meeting = {"summary": f"Proofs {turn}", "start": f"2031-03-1{turn}T10:00", "location": "Harbour Books"}
        meeting |= {"description": "Bring both covers."} | ({"attendees": [ANNA]} if turn == 3 else {})
        actions += [
            desk.propose("send_email", to=[ANNA], cc=[BEA], subject=f"Matter {turn}", body=next(bodies), **claim),
            desk.propose(
                "reply_email", emailId=asked, body=next(bodies), format="markdown" if html else "text", **claim
            ),
            desk.propose("add_appointment", **meeting, **claim),
            desk.propose("forward_email", emailId=passed, to=[BEA], body=next(bodies), **claim),
            # Of an agent each, or they would be a single review.
            owner.agent(name=f"Tidier {turn}").call("enqueue_archive_email", emailIds=news, **claim),
        ]
    return actions
