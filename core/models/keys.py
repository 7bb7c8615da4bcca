from django.db import models

from core.fields import NameField


class SiteKey(models.Model):
    """A secret key that this database's hashes and secrets may have been written under."""

    fingerprint = NameField(primary_key=True)
    # Every process writes under this one, whichever it was given as CASEKEEP_SECRET_KEY.
    in_use = models.BooleanField(default=False)
    # A retired key, encrypted under the one in use. A hash cannot be made again without what was hashed.
    sealed = models.BinaryField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["in_use"], condition=models.Q(in_use=True), name="one_in_use")]
