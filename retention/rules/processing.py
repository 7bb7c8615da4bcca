"""What privacy staff declare for the record of processing activities, and what GDPR Art. 30(1) still lacks."""

from enum import StrEnum
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from core.errors import Invalid
from core.rules.types import Request, storable

MAX_TEXT, MAX_RECIPIENTS, MAX_RECIPIENT = 2000, 100, 200

# The purpose under which records that name none are declared.
GENERAL = ""
GENERAL_TITLE = "General use"

Statement = Annotated[str, Field(max_length=MAX_TEXT), AfterValidator(storable), AfterValidator(str.strip)]
Recipient = Annotated[str, Field(min_length=1, max_length=MAX_RECIPIENT), AfterValidator(storable)]


class LegalBasis(StrEnum):
    """In the order of GDPR Art. 6(1)."""

    CONSENT = "consent"
    CONTRACT = "contract"
    LEGAL_OBLIGATION = "legal_obligation"
    VITAL_INTERESTS = "vital_interests"
    PUBLIC_TASK = "public_task"
    LEGITIMATE_INTERESTS = "legitimate_interests"

    @property
    def words(self) -> str:
        point = "abcdef"[list(LegalBasis).index(self)]
        return f"{self.replace('_', ' ').capitalize()}, GDPR Art. 6(1)({point})"


_DETAIL_NEEDED = {
    LegalBasis.LEGAL_OBLIGATION: "Name the law that imposes the obligation.",
    LegalBasis.PUBLIC_TASK: "Name the law that sets the task.",
    LegalBasis.LEGITIMATE_INTERESTS: "Say what the interests are.",
}


class PurposeTerms(Request):
    description: Statement = ""
    """Why the data is processed, in words that a customer can read."""
    legal_basis: LegalBasis | None = None
    basis_detail: Statement = ""
    """The law or the interests relied on, and any Art. 9 condition for special categories."""
    people: Statement = ""
    """The categories of data subjects."""
    data: Statement = ""
    """The categories of personal data."""
    recipients: Annotated[list[Recipient], Field(max_length=MAX_RECIPIENTS)] = []
    """Those that Casekeep cannot see. It adds model providers, destinations and holders itself."""
    transfers: Statement = ""
    """Third countries and their safeguards, or that there are none."""

    @model_validator(mode="after")
    def _basis_is_explained(self) -> Self:
        if self.legal_basis in _DETAIL_NEEDED and not self.basis_detail:
            raise Invalid({"basis_detail": _DETAIL_NEEDED[self.legal_basis]})
        return self

    def gaps(self) -> list[str]:
        return [name for name in _PURPOSE_NEEDS if not getattr(self, name)]


class ControllerDetails(Request):
    name: Statement = ""
    contact: Statement = ""
    joint_controllers: Statement = ""
    representative: Statement = ""
    officer: Statement = ""
    """The data protection officer's name and contact details."""
    security: Statement = ""
    """Measures beyond Casekeep's own, such as disk encryption and training."""

    def gaps(self) -> list[str]:
        return [name for name in _CONTROLLER_NEEDS if not getattr(self, name)]


_PURPOSE_NEEDS = ("legal_basis", "description", "people", "data", "transfers")
_CONTROLLER_NEEDS = ("name", "contact")
