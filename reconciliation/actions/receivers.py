"""Setting up the secrets with which a destination signs its callbacks."""

from typing import Annotated

from pydantic import Field, SecretStr

from cases.models import Destination
from core import clock, secrets
from core.errors import Invalid
from core.rules.types import Request
from reconciliation.models import Receiver
from reconciliation.queries.callbacks import receiver_of, secrets_of
from reconciliation.rules import masking, signatures
from reconciliation.rules.signatures import Scheme

MOST_SECRETS = 5


class CallbackSettings(Request):
    scheme: Scheme
    secrets: Annotated[list[SecretStr], Field(min_length=1, max_length=MOST_SECRETS)]
    """A message signed with any of them is taken. A mask stands for the secret now at its place in the list."""


def set_receiver(destination: Destination, given: CallbackSettings | None) -> None:
    """Part of `set_destination`, which holds the lock and writes the journal."""
    if given is None:
        Receiver.objects.filter(destination=destination).delete()
        return
    held, now = secrets_of(receiver_of(destination)), clock.now()
    typed = [secret.get_secret_value() for secret in given.secrets]
    wanted: list[str] = masking.unmask(typed, list(held), field="callbacks.secrets")
    for place, secret in enumerate(wanted):
        try:
            signatures.check_secret(given.scheme, secret)
        except ValueError as error:
            raise Invalid({f"callbacks.secrets.{place}": str(error)}) from None
    sealed = secrets.encrypt({secret: held.get(secret, now) for secret in wanted})
    Receiver(destination=destination, scheme=given.scheme, sealed=sealed).save()
