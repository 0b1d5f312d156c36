"""What IServ's action kinds share."""

from typing import Any

from ironbrain.accounts.access import Caller, specific
from outbox.attempts import Attempt, Outcome, succeeded
from outbox.kinds import ActionKind, ArgumentsT, ContentT, Proposal

from ..models import KIND, IServAccount
from ..sessions import access_school, visiting
from ..wire.link import Link


class SchoolKind(ActionKind[ArgumentsT, ContentT]):
    account_kind = KIND
    scope = "iserv:write"
    rule_conditions = ()

    @property
    def tool_name(self) -> str:
        return self.name

    def prepare(self, caller: Caller, arguments: ArgumentsT) -> Proposal[ContentT]:
        account = access_school(caller, arguments.account_id, self.feature)
        with visiting(account) as link:
            return self.proposal(account, self.look_up(link, arguments))

    def proposal(self, account: IServAccount, content: ContentT) -> Proposal[ContentT]:
        title, summary = self.lines(content)
        return Proposal(account=account, content=content, title=title, summary=summary, quotes=[account])

    def execute(self, attempt: Attempt[ContentT]) -> Outcome:
        with visiting(specific(attempt.account, IServAccount)) as link:
            return succeeded(self.carry_out(link, attempt))

    def look_up(self, link: Link, arguments: ArgumentsT) -> ContentT:
        """The content, with the names that the reviewer needs."""
        raise NotImplementedError

    def lines(self, content: ContentT) -> tuple[str, str]:
        """Title and summary."""
        raise NotImplementedError

    def carry_out(self, link: Link, attempt: Attempt[ContentT]) -> dict[str, Any]:
        """`attempt` is the witness of each request that changes something."""
        raise NotImplementedError
