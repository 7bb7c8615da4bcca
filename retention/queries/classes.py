from django.db.models import QuerySet

from core import prepared
from core.errors import Invalid
from retention.models import RetentionClass


def class_named(code: str) -> RetentionClass:
    if (found := _coded.first(code)) is None:
        raise Invalid({"retention_class": f"There is no class {code!r}. Privacy staff can add it."})
    return found


@prepared.Query
def _coded(code: str) -> QuerySet[RetentionClass]:
    return RetentionClass.objects.filter(code=code)
