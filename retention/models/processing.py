import uuid

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q

from core.fields import NameField, choices
from retention.rules.processing import GENERAL_TITLE, ControllerDetails, LegalBasis, PurposeTerms


class Purpose(models.Model):
    """What privacy staff have declared about a purpose. Records can name one that has no row yet."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    # Empty for records that name no purpose.
    name = NameField(unique=True, blank=True)
    # About the company's work, not about any case.
    description = models.TextField(blank=True)
    legal_basis = NameField(choices=choices(LegalBasis), blank=True)
    basis_detail = models.TextField(blank=True)
    people = models.TextField(blank=True)
    data = models.TextField(blank=True)
    recipients = ArrayField(models.TextField(), default=list)
    transfers = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.name or GENERAL_TITLE

    @property
    def basis_in_words(self) -> str:
        return LegalBasis(self.legal_basis).words if self.legal_basis else ""

    @property
    def terms(self) -> PurposeTerms:
        stated = {name: getattr(self, name) for name in PurposeTerms.model_fields}
        return PurposeTerms.model_validate(stated | {"legal_basis": self.legal_basis or None})


class Controller(models.Model):
    """The company that answers for the data in this installation. There is at most one row."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    name = models.TextField(blank=True)
    contact = models.TextField(blank=True)
    joint_controllers = models.TextField(blank=True)
    representative = models.TextField(blank=True)
    officer = models.TextField(blank=True)
    security = models.TextField(blank=True)

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(id=1), name="one_controller")]

    @property
    def details(self) -> ControllerDetails:
        return ControllerDetails.model_validate(self, from_attributes=True)
