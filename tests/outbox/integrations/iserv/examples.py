from ironbrain.catalog.registry import Effect
from outbox.integrations.iserv import connecting, sessions
from tests.lab.environment import PASSWORD
from tests.outbox.examples import MAIL, sending_account
from tests.outbox.integrations.iserv import samples
from tests.outbox.integrations.iserv.standin import USERNAME, Reply, School
from tests.outbox.integrations.iserv.synapse import synapse_of

VALUES = {
    "query": "ida",
    "account": "tom.reh",
    "folder": "Files",
    "id": 88,
    "uid": 31,
    "body": "Hello",
    "requests": [{"routeId": "exercise.list"}],
    "iserv_mail_send": MAIL,
    "iserv_calendar_delete_event": {"uid": "ab12@school.example", "calendar": "/ida.funk/home", "start": "2031-03-12"},
}


def connect(member, school, **options):
    sign_in = connecting.SignIn(origin=f"https://{school.host}", username=USERNAME, password=PASSWORD, **options)
    return connecting.begin(member.caller, sign_in).account


def furnish(request, member, marker):
    operation = request.getfixturevalue("operation")
    has_rooms = operation.name.startswith("iserv_messenger") or operation.effect is not Effect.READS
    modules = [module for module in samples.MODULES if module != "messenger" or has_rooms]
    school = request.getfixturevalue("stack").enter_context(School(modules, marker=marker))
    school.routes["/iserv/core/avatar/user/tom.reh"] = Reply(body="<svg/>", type="image/svg+xml")
    request.addfinalizer(sessions.forget)
    values = VALUES | {"forumId": 88}
    if marker == "unrelated":  # Ids mean something at one school only, and this is another.
        del school.routes["/iserv/forum/88/topic/88"]
    if has_rooms:
        school.matrix = synapse_of(request).new_user(marker)
        room = school.matrix.new_room(name=marker)
        values |= {"roomId": room, "eventId": school.matrix.send(room, marker), "userId": school.matrix.id}
    if has_rooms and marker == "unrelated":
        school.before += [("/profile/", Reply(404))] * 2
    if operation.name == "iserv_mail_send":
        sending_account(member, request.getfixturevalue("smtp"), samples.ADDRESS)
    return connect(member, school), values
