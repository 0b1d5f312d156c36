"""What the stand-in's school holds. All of it is invented."""

from base64 import b64encode

MODULES = (
    *("account", "addressbook", "calendar", "file", "mail", "messenger", "videoconference", "exercise", "timetable"),
    *("poll", "forums", "news", "courseselection", "mailinglist", "print", "etherpad", "groupview", "help", "office"),
    "dsa-pinboard",
)
ADDRESS = "ida.funk@school.example"
MAIL_API = f"/iserv/mail/api/v2/account/{ADDRESS}"
FRAME = """<!doctype html><html><head><title>IServ</title><script>var csrf = "script-secret";</script></head><body>
<nav><a href="/iserv/auth/logout?_csrf=logout-secret">Abmelden</a></nav>
<div id="content">{content}</div></body></html>"""
MONDAY = "2031-03-10"
IDA = f"Ida Funk <{ADDRESS}>"


def table(headings, *rows, attributes='id="crud-table"'):
    head = "".join(f"<th>{heading}</th>" for heading in headings)
    body = "".join(row if isinstance(row, str) else f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in rows)
    return f"<table {attributes}><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def exercises(*titles, first=204):
    due = '<span class="d-md-none">14.03.2031</span> <span class="d-none d-md-inline">14.03.2031 18:00</span>'
    tags = '<span class="label">Physik</span><span class="label">8c</span>'
    rows = (
        ['<input type="checkbox">', f'<a href="/iserv/exercise/show/{key}">{title}</a>', "10.03.2031", due, tags]
        for key, title in enumerate(titles, first)
    )
    return "<h1>Aufgaben</h1>" + table(["", "Aufgabe", "Starttermin", "Abgabetermin", "Tags"], *rows)


def lesson(period, subject, teacher="FUN", room="N2", dow=1, **more):
    return {"class": "8c", "teacher": teacher, "subject": subject, "room": room, "dow": dow, "period": period, **more}


def week(*lessons, changes=(), orphans=()):
    data = {"timetable": lessons, "orphan-changes": orphans}
    return {"meta": {"last-updated": "07.03.2031 13:05"}, "data": data, "plain-timetable": [], "plain-changes": changes}


def notifications(marker):
    return [
        {"id": 640, "type": "exercise", "title": marker, "message": "Neue Aufgabe", "url": "/iserv/exercise/show/204"},
        {"id": 641, "title": "Sportfest"},
    ]


def event(title, day="2031-03-12", calendar="/ida.funk/home", **more):
    times = {"start": f"{day}T14:00:00+01:00", "end": f"{day}T15:30:00+01:00", "allDay": False}
    return {"uid": "ab12@school.example", "title": title, "calendarId": calendar, "deletable": True, **times, **more}


def events(marker):
    series = {"uid": "weekly@school.example", "recurring": True, "calendar": "/+public/calendar"}
    return [
        event(marker, location="B14", description=None),
        *(event("Chor", day, recurrenceId=day, **series) for day in ("2031-03-11", "2031-03-18")),
    ]


def routes(marker):
    person = {
        "label": IDA,
        "text": IDA,
        "value": f"user:{IDA}",
        "source": "user",
        "avatarHtml": "<i>",
        "extra": "Lehrer",
    }
    sender = {"bare_address": "tom.reh@school.example", "personal": "Tom Reh"}
    envelope = {
        "id": {"uid": 31},
        "subject": marker,
        "date": "2031-03-09T17:29:00+01:00",
        "from": [sender],
        "read": False,
    }
    rich = {"content": b64encode("<p>Grüße aus <b>B14</b></p>".encode()).decode()}
    plain_pages = (
        *("account/info", "account/info/last_logins", "profile/public/edit", "addressbook/personal", "calendar"),
        *("file", "mail", "help", "office", "videoconference", "app/legal", "messenger/form/directmessage/create"),
    )
    return {f"/iserv/{path}": f"<h1>Seite</h1><p>{marker}</p>" for path in plain_pages} | {
        "/iserv/account/my": f"""<div id="user-account"><h2>Ida Funk</h2><a href="mailto:{ADDRESS}">Mail</a>
            <span class="account-badge">Lehrer</span></div>
            <div id="userGroups"><button class="accordion-button">Kollegium</button></div>""",
        "/iserv/account/settings": """<form><input type="hidden" name="s[_token]" value="form-secret">
            <div class="form-group"><label>Sprache</label>
              <select><option>English</option><option selected>Deutsch</option></select></div>
            <div class="form-group"><label>Hinweise</label><input type="checkbox" checked></div>
            <div class="form-group"><label>API-Token</label><input value="field-secret"></div>
            <div class="form-group"><label>Neu</label><input type="password" value="typed-secret"></div></form>""",
        "/iserv/core/autocomplete/api": [person],
        "/iserv/autocomplete/api/autocomplete": [person],
        "/iserv/addressbook/public": table(
            ["Name", "Gruppe"], ['<a href="/iserv/addressbook/public/show/tom.reh">Tom Reh</a>', "8c"]
        ),
        "/iserv/addressbook/public/show/tom.reh": "<table><tr><td>Ort:</td><td>Celle</td></tr></table>",
        "/iserv/app/navigation/badges": {"mail": 4, "exercise": 1},
        "/iserv/calendar/api/upcoming": {"events": [event(marker)], "errors": []},
        "/iserv/calendar/api/lookup_event": [event(marker)],
        "/iserv/calendar/api/eventsources": [
            {"id": "/ida.funk/home", "label": "Privat", "url": "/f?token=feed-secret"}
        ],
        "/iserv/calendar4/plugin": [],
        "/iserv/file/calc": {"status": "success", "data": {"size": "4 MB"}},
        "/iserv/du/account": '<script id="user-diskusage-data">([{"label": "Files", "size": "9"}])</script>',
        f"{MAIL_API}/message": {"items": [envelope], "offset": 0, "total": 1},
        f"{MAIL_API}/mailbox/SU5CT1g/message/31": {"envelope": envelope, "content": {"rich": [rich], "plain": []}},
        "/iserv/exercise": exercises(marker),
        "/iserv/exercise/past/exercise": exercises("Hebel"),
        "/iserv/timetable/jsonttdata": {"meta": {"maxdow": 5}, "personal-filter": {"classes": ["8c"], "rooms": ["%"]}},
        "/iserv/timetable/data": week(*(lesson(3, marker, dow=dow) for dow in range(1, 8))),
        "/iserv/news": f"""<div class="row news"><h3 class="news-title"><a href="/iserv/news/show/88">{marker}</a></h3>
            <p class="text-muted">05.03.2031 | Ida Funk | Allgemein</p><p>Beginn um <b>n</b>eun Uhr.</p></div>""",
        "/iserv/news/show/88": f'<h1>{marker}</h1><div class="news-content"><p>Um neun.</p><p>Bis dann</p></div>',
        "/iserv/poll": '<h1>Umfragen</h1><div class="alert alert-info">Es gibt keine Umfragen.</div>',
        "/iserv/forums": table(
            ["", "", "Forum", "Themen", "Beiträge", "Neu", "Letzter Beitrag"],
            '<tr class="info"><td colspan="7">Allgemein</td></tr>',
            [
                "",
                "",
                '<a href="/iserv/forum/88">Mensa</a>',
                "2",
                "9",
                "1",
                '<i data-date="2031-03-09T08:00">Gestern</i>',
            ],
            attributes='id="forum-list"',
        ),
        "/iserv/forum/88": table(["Thema"], ['<a class="topic-title" href="/iserv/forum/88/topic/88">Preise</a>']),
        "/iserv/forum/88/topic/88": """<div class="post"><b class="post-author">Tom</b>
            <p class="post-content">Teuer</p></div>""",
        "/iserv/courseselection": "<p>There are no open selections.</p>",
        "/iserv/mailinglist": table(["Title", "Owner", "Entries"], ["Eltern 8c", "Ida Funk", "27"]),
        "/iserv/print": '<form><input type="file"></form><ul><li>(07) Arbeitsblatt.pdf</li></ul>',
        "/iserv/etherpad": table(["Titel", "Besitzer"], ['<a href="/iserv/etherpad/protokoll">Protokoll</a>', "Ida"]),
        "/iserv/groupview": '<a class="group" href="/iserv/groupview/8c"><h4>Klasse 8c</h4></a>',
        "/iserv/videoconference/api/health": {"load": 0.2, "counter": {"meetings": 3}},
    }
