from django.db import models


class CacheEntry(models.Model):
    """The table behind Django's database cache, where every web process counts the same sign-in attempts."""

    cache_key = models.CharField(max_length=255, primary_key=True)
    value = models.TextField()
    expires = models.DateTimeField(db_index=True)
