from django.db.models import QuerySet

from core.db import prepared
from core.errors import Invalid
from retention.models import RetentionClass


def class_named(code: str) -> RetentionClass:
    return ask_for_class(code)()


def ask_for_class(code: str) -> prepared.Answer[RetentionClass]:
    rows = _coded.ask(code)

    def answer() -> RetentionClass:
        if not (found := rows()):
            raise Invalid({"retention_class": f"There is no class {code!r}. Privacy staff can add it."})
        return found[0]

    return answer


@prepared.Query
def _coded(code: str) -> QuerySet[RetentionClass]:
    return RetentionClass.objects.filter(code=code)
