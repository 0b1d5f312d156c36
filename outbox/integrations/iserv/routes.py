"""The route catalog: all that Ironbrain knows of IServ's addresses. A route with a reader becomes a tool."""

from django.utils.translation import gettext_noop as _

from .reads import arguments as args
from .reads import calendar, feeds, lists, mail, messenger, notifications, people, timetable
from .reads.call import Route
from .reads.generic import read_page
from .reads.lists import Listing, table_rows

ROOM = "/_matrix/client/v3/rooms/{room_id}"
MAIL = "/iserv/mail/api/v2/account/{address}"
PEOPLE = {"query": "{query}", "limit": "{limit}"}
RECIPIENTS = {"type": "list,mail", **PEOPLE}
EXERCISES = {"filter[search]": "{search}", "filter[status]": "{status}", "filter[tag][]": "{tags}"}
EXERCISES |= {"sort[by]": "{sort_by}", "sort[dir]": "{sort_direction}"}
EXERCISE_ROWS = table_rows(r"/iserv/exercise/show/(\d+)")
ROWS = Listing(table_rows())

# fmt: off
# Id, path, summary, more words to find it by, reader, arguments, query.
_ROUTES = [
    Route("account.get", "/iserv/account/my", _("Your name, address, roles, groups and rights."),
          "konto ich me whoami rollen rechte", people.read_account),
    Route("account.info", "/iserv/account/info", _("What IServ has stored about your account."),
          "konto daten", read_page),
    Route("account.settings", "/iserv/account/settings", _("Your settings."),
          "einstellungen sprache language", read_page),
    Route("account.last_logins", "/iserv/account/info/last_logins", _("Your latest logins."), "anmeldungen", read_page),
    Route("profile.get", "/iserv/profile/public/edit", _("Your public profile."), "profil", read_page),

    Route("users.find", "/iserv/core/autocomplete/api", _("Find people and lists at the school by name."),
          "search teacher student lehrer schüler person suchen", people.read_suggestions, args.People, RECIPIENTS,
          is_core=True, tool_name="iserv_search_users"),
    Route("users.autocomplete", "/iserv/core/autocomplete/api", _("Suggestions for a mail recipient."),
          "empfänger", people.read_suggestions, args.People, RECIPIENTS),
    Route("users.messenger_autocomplete", "/iserv/autocomplete/api/autocomplete", _("Suggestions for a chat partner."),
          "empfänger", people.read_suggestions, args.People, {"type": "userid", **PEOPLE}),
    Route("users.search", "/iserv/addressbook/public", _("Search the school's address book."),
          "adressbuch people", people.read_address_book, args.People, {"filter[search]": "{query}"}),
    Route("users.show", "/iserv/addressbook/public/show/{account}", _("One person's entry in the address book."),
          "adressbuch kontakt", read_page, args.Account),
    Route("users.personal", "/iserv/addressbook/personal", _("Your own address book."),
          "adressbuch kontakte", read_page),
    Route("users.avatar", "/iserv/core/avatar/user/{account}", _("A person's picture."),
          "bild foto photo", people.read_avatar, args.Account),

    Route("notifications.list", notifications.NOTIFICATIONS, _("Unread notifications."),
          "benachrichtigungen ungelesen", notifications.read_notifications, args.Notifications,
          quotes=("mail", "calendar")),
    Route("notifications.badges", "/iserv/app/navigation/badges", _("How much is new in each module."),
          "zähler unread counts", notifications.read_badges),
    Route("notifications.read_all", "/iserv/notification/api/v1/notifications/readall",
          _("Mark all notifications as read."), "benachrichtigungen gelesen", effect="write"),

    Route("calendar.events", calendar.EVENTS, _("The events of all calendars between two days."),
          "kalender termine appointments", calendar.read_events, args.Span, mirrors="calendar"),
    Route("calendar.upcoming", "/iserv/calendar/api/upcoming", _("The next events."),
          "kalender termine nächste", calendar.read_upcoming, query={"limit": "{limit}"}, mirrors="calendar"),
    Route("calendar.search", "/iserv/calendar/api/lookup_event", _("Find events by title."), "kalender termine suchen",
          calendar.read_matches, args.EventSearch, {"summary": "{query}"}, mirrors="calendar"),
    Route("calendar.sources", "/iserv/calendar/api/eventsources", _("Your calendars."),
          "kalender", feeds.read_array, mirrors="calendar"),
    Route("calendar.holidays", "/iserv/calendar4/plugin",
          _("The next school breaks, public holidays and movable days."),
          "ferien feiertage schulfrei vacation", calendar.read_holidays, args.Holidays, {"plugin": "holiday"},
          quotes=("calendar",)),
    Route("calendar.overview", "/iserv/calendar", _("The calendar's start page."), "", read_page, mirrors="calendar"),
    Route("calendar.delete_event", "/iserv/calendar/delete", _("Delete an event or its series."),
          "termin löschen", effect="destructive"),
    Route("calendar.plugin_events", "/iserv/calendar4/plugin", _("Exams and exercises as events."),
          "klausurplan klassenarbeiten", status="experimental"),
    Route("calendar.caldav", "/caldav/", _("CalDAV. Connect it as an ordinary calendar."), status="documented-only"),

    Route("files.size", "/iserv/file/calc", _("The size of a folder."),
          "dateien ordner größe", feeds.read_object, args.Folder, {"path": "{folder}"}),
    Route("files.quota", "/iserv/du/account", _("The disk space in use."), "dateien speicherplatz", feeds.read_quota),
    Route("files.overview", "/iserv/file", _("The start page of your files."), "dateien", read_page),

    Route("mail.list", f"{MAIL}/message", _("The newest mail in a folder."), "email posteingang inbox", mail.read_mails,
          args.Mails, {"limit": "{limit}", "sort": "date", "order": "desc"}, mirrors="mail"),
    Route("mail.message", MAIL + "/mailbox/{mailbox}/message/{uid}", _("One mail. IServ may mark it as read."),
          "email", mail.read_mail, args.Mail, mirrors="mail"),
    Route("mail.overview", "/iserv/mail", _("The mail module's start page."), "email", read_page, mirrors="mail"),
    Route("mail.send", "smtps:465", _("Send an email."), "email senden schreiben", effect="communicative"),

    Route("messenger.list_rooms", "/_matrix/client/v3/sync", _("Your messenger rooms, with unread counts."),
          "chats räume", messenger.read_rooms, is_core=True),
    Route("messenger.list_contacts", "/_matrix/client/v3/sync", _("The people you have direct chats with."),
          "kontakte", messenger.read_contacts, is_core=True),
    Route("messenger.list_messages", f"{ROOM}/messages", _("A room's messages, newest first. They stay unread."),
          "chat nachrichten verlauf history", messenger.read_messages, args.History, is_core=True),
    Route("messenger.list_members", f"{ROOM}/members", _("A room's members."),
          "chat mitglieder", messenger.read_members, args.Room, is_core=True),
    Route("messenger.get_profile", "/_matrix/client/v3/profile/{user_id}", _("A messenger user's name."),
          "chat profil", messenger.read_profile, args.Profile, is_core=True),
    Route("messenger.overview", "/iserv/messenger/", _("The messenger's start page."), "", read_page),
    Route("messenger.direct_form", "/iserv/messenger/form/directmessage/create",
          _("The form for a new direct chat. It is not submitted."), "", read_page),
    Route("messenger.send_message", ROOM + "/send/m.room.message/{transaction}", _("Send a message to a room."),
          "chat nachricht senden schreiben", effect="communicative"),
    Route("messenger.delete_message", ROOM + "/redact/{event_id}/{transaction}", _("Delete a message."),
          "chat nachricht löschen", effect="destructive"),
    Route("messenger.leave_room", f"{ROOM}/leave", _("Leave a room."), "chat raum verlassen", effect="destructive"),

    Route("exercise.list", "/iserv/exercise", _("Current exercises, with their deadlines."),
          "aufgaben hausaufgaben homework assignments tasks due", Listing(EXERCISE_ROWS), args.Exercises, EXERCISES),
    Route("exercise.past", "/iserv/exercise/past", _("Past exercises."), "aufgaben hausaufgaben homework vergangene",
          Listing(EXERCISE_ROWS, "/iserv/exercise/past/exercise"), args.Exercises, EXERCISES),
    Route("exercise.show", "/iserv/exercise/show/{id}", _("One exercise."), "aufgabe", status="experimental"),

    Route("timetable.week", "/iserv/timetable/data", _("A week's lessons, with substitutions and cancellations."),
          "stundenplan vertretungsplan woche schedule", timetable.read_week, args.Week, is_core=True),
    Route("timetable.today", "/iserv/timetable/data", _("Today's lessons, with substitutions and cancellations."),
          "stundenplan vertretungsplan heute schedule", timetable.read_today, args.Today, is_core=True),
    Route("timetable.overview", "/iserv/timetable/data", _("The timetable: the same as timetable.week."),
          "stundenplan", timetable.read_week, args.Week),

    Route("news.list", "/iserv/news", _("The school's news, with teasers."), "neuigkeiten nachrichten announcements",
          Listing(lists.news), args.News, {"search": "{search}", "show": "{show}"}),
    Route("news.show", "/iserv/news/show/{id}", _("One news item in full."), "artikel", lists.read_article, args.ById),

    Route("poll.list", "/iserv/poll", _("Polls."), "umfragen surveys abstimmung", ROWS),
    Route("forums.list", "/iserv/forums", _("Forums, by category."),
          "foren", Listing(table_rows(r"/iserv/forum/(\d+)/?$"))),
    Route("forums.topics", "/iserv/forum/{id}", _("A forum's topics."),
          "foren themen", Listing(table_rows(r"/iserv/forum/\d+/topic/(\d+)")), args.ById),
    Route("forums.posts", "/iserv/forum/{forum_id}/topic/{id}", _("A topic's posts."),
          "foren beiträge", Listing(lists.posts), args.Topic),
    Route("course_selection.list", "/iserv/courseselection", _("Open course selections."),
          "kurswahlen electives", ROWS),
    Route("mailing_lists.list", "/iserv/mailinglist", _("Mailing lists."), "mailinglisten verteiler", ROWS),
    Route("etherpad.list", "/iserv/etherpad", _("Shared texts."), "texte pads documents",
          Listing(lists.pads), args.Search, {"filter[Default]": "{search}"}),
    Route("print.overview", "/iserv/print", _("Print jobs."),
          "drucken drucker printing printer", Listing(lists.print_jobs)),
    Route("groupview.overview", "/iserv/groupview", _("Your groups."),
          "gruppen klassen kurse classes", Listing(lists.groups), query={"showHidden": "1"}),
    Route("help.overview", "/iserv/help", _("The help pages."), "hilfe", read_page),
    Route("office.overview", "/iserv/office", _("The office module's start page."), "dokumente", read_page),
    Route("conference.overview", "/iserv/videoconference", _("Video conferences."), "videokonferenzen", read_page),
    Route("conference.health", "/iserv/videoconference/api/health", _("The load on the conference servers."),
          "videokonferenzen auslastung", feeds.read_object),
    Route("app.legal", "/iserv/app/legal", _("Imprint and privacy notice."), "impressum datenschutz", read_page),

    Route("pinboard.list", "/iserv/dsa-pinboard", _("Pinboards."), "pinnwand", status="experimental"),
    Route("excalidraw.launch", "/iserv/excalidraw", _("The whiteboard."), "tafel", status="experimental"),
    Route("education.launch", "/iserv/eduplacesconnector", _("Eduplaces apps."), "lernapps", status="experimental"),
]
# fmt: on
ROUTES = {route.id: route for route in _ROUTES}
