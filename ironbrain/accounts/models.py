import uuid
from typing import Any, ClassVar
from zoneinfo import ZoneInfo

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.models import PermissionsMixin
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from ironbrain.accounts.sealing import seal, unseal


class Record(models.Model):
    """A row whose id may be shown: it gives away neither an order nor a count."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        abstract = True


class PersonManager(BaseUserManager["Person"]):
    def get_by_natural_key(self, username: str | None) -> "Person":
        return self.get(email=(username or "").strip().lower())

    def create_user(self, email: str, password: str | None = None, **fields: Any) -> "Person":
        person = self.model(email=email.strip().lower(), **fields)
        person.set_password(password)
        person.save()
        return person

    def create_superuser(self, email: str, password: str | None = None, **fields: Any) -> "Person":
        return self.create_user(email, password, is_staff=True, is_superuser=True, **fields)


class Person(Record, AbstractBaseUser, PermissionsMixin):
    email = models.EmailField(_("email address"), unique=True)
    name = models.CharField(_("name"), max_length=100, blank=True)
    time_zone = models.CharField(_("time zone"), max_length=64, default="UTC")
    language = models.CharField(_("language"), max_length=10, blank=True, help_text="Empty: the browser's.")
    browser_language = models.CharField(max_length=10, blank=True, help_text="At the last sign-in.")
    is_active = models.BooleanField(default=True)
    is_staff = models.BooleanField(default=False)

    objects: ClassVar[PersonManager] = PersonManager()
    USERNAME_FIELD = EMAIL_FIELD = "email"

    class Meta:
        verbose_name_plural = "people"
        constraints = (models.UniqueConstraint(Lower("email"), name="one_person_per_email"),)

    def __str__(self) -> str:
        return self.name or self.email

    @property
    def usual_language(self) -> str:
        """For what is written outside a request of theirs."""
        return self.language or self.browser_language or "en"

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)


class Organization(Record):
    name = models.CharField(_("name"), max_length=100)
    allow_mcp_confirm = models.BooleanField(default=False)
    requires_second_factor = models.BooleanField(default=False)
    agents_paused = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.name


class Role(models.TextChoices):
    OWNER = "owner", _("Owner")
    ADMIN = "admin", _("Admin")
    MEMBER = "member", _("Member")
    VIEWER = "viewer", _("Viewer")


class Permission(models.TextChoices):
    READ = "read"
    PROPOSE = "propose"
    DECIDE = "decide"
    CONNECT = "connect"
    REPROCESS = "emails.reprocess"
    MANAGE = "manage"


_MEMBER_PERMISSIONS = frozenset(
    {Permission.READ, Permission.PROPOSE, Permission.DECIDE, Permission.CONNECT, Permission.REPROCESS}
)
PERMISSIONS: dict[str, frozenset[Permission]] = {
    Role.OWNER: _MEMBER_PERMISSIONS | {Permission.MANAGE},
    Role.ADMIN: _MEMBER_PERMISSIONS | {Permission.MANAGE},
    Role.MEMBER: _MEMBER_PERMISSIONS,
    Role.VIEWER: frozenset({Permission.READ}),
}


class Membership(Record):
    person = models.ForeignKey(Person, models.CASCADE, related_name="memberships")
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="memberships")
    role = models.CharField(_("role"), max_length=10, choices=Role, default=Role.MEMBER)
    agents_paused = models.BooleanField(default=False)
    take_back_seconds = models.PositiveSmallIntegerField(default=0)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["person", "organization"], name="one_membership"),)

    def __str__(self) -> str:
        return f"{self.person} in {self.organization}"

    def may(self, permission: Permission) -> bool:
        return permission in PERMISSIONS[self.role]


class Invitation(Record):
    """A one-time link. Without an organization it creates the installation's first owner."""

    organization = models.ForeignKey(Organization, models.CASCADE, null=True, blank=True, related_name="invitations")
    invited_by = models.ForeignKey(Person, models.CASCADE, null=True, blank=True, related_name="+")
    email = models.EmailField(_("email address"), blank=True)
    role = models.CharField(_("role"), max_length=10, choices=Role, default=Role.MEMBER)
    token_hash = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return self.email or str(self.id)


class Audience(models.TextChoices):
    MCP = "mcp", "MCP"
    API = "api", "REST"


class Agent(Record):
    """Who calls: a personal token, or an OAuth consent, which outlives its hourly tokens."""

    class Kind(models.TextChoices):
        TOKEN = "token", _("Personal token")
        OAUTH = "oauth", _("OAuth client")
        BUILT_IN = "built_in", _("Built-in agent")

    person = models.ForeignKey(Person, models.CASCADE, related_name="agents")
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="agents")
    # Emptied when the person leaves, so that being invited again revives no agent.
    membership = models.ForeignKey(Membership, models.SET_NULL, null=True, related_name="agents")
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.TOKEN)
    name = models.CharField(_("name"), max_length=100)
    scopes = models.JSONField(default=list)
    account_ids = models.JSONField(null=True, blank=True, help_text="Empty: every account that the person may use.")
    audience = models.CharField(max_length=3, choices=Audience, blank=True, help_text="Empty: both.")
    token_hash = models.CharField(max_length=64, unique=True, null=True, editable=False)  # noqa: DJ001
    expires_at = models.DateTimeField(null=True, blank=True)
    paused = models.BooleanField(default=False)
    revoked_at = models.DateTimeField(null=True, blank=True)
    last_used_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return self.name

    @property
    def is_live(self) -> bool:
        expired = self.expires_at is not None and self.expires_at <= timezone.now()
        return not expired and not self.revoked_at and self.membership_id is not None and self.person.is_active


class ConnectedAccount(Record):
    """What all connected accounts share; each integration subclasses it."""

    organization = models.ForeignKey(Organization, models.CASCADE, related_name="accounts")
    owner = models.ForeignKey(Person, models.CASCADE, related_name="accounts")
    kind = models.CharField(max_length=20, editable=False)
    name = models.CharField(_("name"), max_length=254)
    features = models.JSONField(default=list, editable=False, help_text="What is set up, such as imap or smtp.")
    problem = models.TextField(
        blank=True,
        help_text="Why the login fails. It is not tried until this is cleared.",
    )
    sealed_secret = models.TextField(blank=True, editable=False)

    def __str__(self) -> str:
        return self.name

    @property
    def secret(self) -> str:
        return unseal(self.sealed_secret) if self.sealed_secret else ""

    @secret.setter
    def secret(self, value: str) -> None:
        self.sealed_secret = seal(value) if value else ""


class Share(Record):
    class Level(models.TextChoices):
        USER = "user", _("User: their agents may read and propose")
        APPROVER = "approver", _("Approver: they also decide")

    account = models.ForeignKey(ConnectedAccount, models.CASCADE, related_name="shares")
    membership = models.ForeignKey(Membership, models.CASCADE, related_name="shares")
    level = models.CharField(max_length=10, choices=Level, default=Level.USER)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["account", "membership"], name="one_share"),)

    def __str__(self) -> str:
        return f"{self.account} with {self.membership.person}"
