from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Membership
from outbox.integrations.mail.connecting.services import Login, add_account
from tests.lab.environment import PASSWORD

MAIL = {"to": "kim@example.org", "subject": "Thursday", "body": "Ten o'clock suits me."}


def connect_mail(*, owner, organization, address, password, check=True, **servers):
    """`servers` are fields of `Login`."""
    caller = Caller(Membership.objects.get(person=owner, organization=organization))
    return add_account(caller, address, Login(secret=password, **servers), check=check)


def sending_account(member, smtp, address=None):
    return connect_mail(
        owner=member.person,
        organization=member.organization,
        address=address or member.person.email,
        password=PASSWORD,
        smtp_url=smtp.url,
        check=False,
    )


def furnish(request, member, marker):
    def values(agent):
        proposer = agent if "mail:write" in agent.row.scopes else member.agent()
        action = proposer.call("enqueue_send_email", **MAIL | {"subject": marker})
        ids = {"actionId": action["id"], "organizationId": str(member.organization.id)}
        return ids | {"revision": 1, "allowMcpConfirm": True}

    return sending_account(member, request.getfixturevalue("smtp")), values
