from outbox.integrations.calendars.agenda import read_agenda
from outbox.integrations.calendars.connecting import connect_caldav
from outbox.integrations.calendars.typed.spans import read_window
from outbox.integrations.mail import imap as kept_connections
from outbox.integrations.mail.index import changes
from tests.outbox.examples import connect_mail
from tests.outbox.integrations.calendars.samples import BERLIN, ics, invitation, timed

DAY = "2027-03-02"


def furnish(request, member, marker):
    if request.getfixturevalue("operation").account_kind == "mail":
        return furnish_invitation(request, member, marker)
    caldav = request.getfixturevalue("radicale").new_account()
    caldav.put(caldav.add_calendar(marker), ics(timed(marker, "20270302T1000", "20270302T1100")))
    account = connect_caldav(member.caller, url=caldav.url, username=caldav.user, password=caldav.password)
    window = read_window(BERLIN, day=DAY, length=None, start=None, end=None)
    [appointment] = read_agenda(list(account.calendars.all()), window).appointments
    calendar = {"calendarId": str(appointment.calendar.id)}
    return account, {
        "appointmentId": appointment.id,
        "durationMinutes": 30,
        "list_appointments": calendar | {"date": DAY},
        "get_agenda": {"date": DAY},
        "enqueue_add_appointment": calendar | {"summary": "Lunch", "start": DAY},
        "enqueue_update_appointment": {"location": "Upstairs"},
    }


def furnish_invitation(request, member, marker):
    imap, smtp = request.getfixturevalue("make_imap")(), request.getfixturevalue("smtp")
    login = {"address": imap.address, "password": imap.password, "imap_url": imap.url, "smtp_url": smtp.url}
    account = connect_mail(owner=member.person, organization=member.organization, check=False, **login)
    request.addfinalizer(lambda: kept_connections.forget(account.id))
    imap.append(invitation(imap.address, summary=marker))
    return account, {"emailId": changes.record_append(account, "INBOX", 1), "response": "accepted"}
