import uuid
from uuid import UUID

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.db.models.functions import Lower, Now
from django.utils.crypto import salted_hmac

from core.errors import Forbidden
from core.fields import NameField, names
from core.rules.roles import STAFF, Role


class ActorManager(BaseUserManager["Actor"]):
    def get_by_natural_key(self, username: str | None) -> "Actor":
        """For signing in, which agents never do."""
        return self.get(name__iexact=username, is_agent=False)


class Actor(AbstractBaseUser):
    """A person or an agent. Actors are deactivated, never deleted: the journal names them."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    name = models.CharField(max_length=150, unique=True)
    email = models.EmailField(blank=True)
    is_agent = models.BooleanField(default=False)
    is_active = models.BooleanField(default=True)
    roles = names()
    workflows = names(help_text="With none listed, every workflow.")
    purposes = names(help_text="With none listed, every purpose.")
    groups = names(help_text="Specialist groups, which a policy can demand of an approver.")
    operator = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="agents")
    provider = NameField(blank=True, help_text="Whose model an agent runs on.")
    created_at = models.DateTimeField(db_default=Now())
    # The last time, kept after reactivation: sessions and leases from before it stay ended.
    deactivated_at = models.DateTimeField(null=True, blank=True)

    objects = ActorManager()
    USERNAME_FIELD = "name"

    # Set for one request that came with a token.
    token_id: UUID | None = None
    # Set for one request when its token reaches a single case.
    scope: UUID | None = None
    # Set for one request that came over MCP, and so from a model, whoever's token it has.
    over_mcp = False

    class Meta:
        constraints = [models.UniqueConstraint(Lower("name"), name="actor_name_in_any_case")]

    @property
    def is_staff(self) -> bool:
        return self.is_active and self.has(*STAFF)

    @property
    def is_person(self) -> bool:
        """Whether a person is asking: not an agent, a model with their token, or a worker with one for a case."""
        return not (self.is_agent or self.over_mcp or self.scope)

    def has(self, *roles: Role) -> bool:
        """Whether this actor has any of the roles."""
        return any(role in self.roles for role in roles)

    def require(self, *roles: Role) -> None:
        if not (self.is_active and self.has(*roles)):
            raise Forbidden(f"This needs the {' or '.join(roles)} role. Ask an administrator if you should have it.")

    def entitled_to(self, workflow: str) -> bool:
        return not self.workflows or workflow in self.workflows

    def _get_session_auth_hash(self, secret: str | None = None) -> str:
        """Django ends a session when this changes. Its own covers only the password."""
        ended = self.deactivated_at.timestamp() if self.deactivated_at else ""
        return salted_hmac("session", f"{self.password} {ended}", secret=secret, algorithm="sha256").hexdigest()


class Token(models.Model):
    """A bearer token. Only its hash is kept."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    actor = models.ForeignKey(Actor, models.PROTECT, related_name="tokens")
    digest = NameField(unique=True)
    hint = NameField(help_text="The last characters, to tell tokens apart.")
    scope = models.UUIDField(null=True, blank=True, db_index=True, help_text="The one case that it reaches.")
    created_at = models.DateTimeField()
    expires_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"Token ending {self.hint}"
