from django.apps import AppConfig
from django.db.models.signals import post_migrate


class RetentionConfig(AppConfig):
    name = "retention"

    def ready(self) -> None:
        from retention import defaults

        # As Django does for its own fixed rows: unlike a data migration, this also runs after a flush.
        post_migrate.connect(defaults.create_missing, sender=self)
