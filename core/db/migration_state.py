"""Quicker migrations. Most of their time goes into building model classes, not into SQL.

After each operation Django builds the changed model again, with every model that is related to it. Here that is nearly
all of them. When no key has changed, the SQL needs only the changed model, so the rest can wait until Django next asks
for all of them to be current, as it does before running a migration's Python code.
"""

from typing import Any

from django.db.migrations.state import ProjectState

_reload_with_related = ProjectState.reload_model


def install() -> None:
    ProjectState.reload_model = _reload_model  # type: ignore[method-assign,assignment]


def _reload_model(state: Any, app_label: str, model_name: str, delay: bool = False) -> None:
    if "apps" in vars(state) and _affects_no_other(state, app_label, model_name, delay):
        state.is_delayed = True
        state._reload({(app_label, model_name)})
    else:
        _reload_with_related(state, app_label, model_name, delay)


def _affects_no_other(state: Any, app_label: str, model_name: str, delay: bool) -> bool:
    """Django passes `delay` when the change is to no relation, and to no field that a relation points at."""
    before, after = state.apps.all_models[app_label].get(model_name), state.models[app_label, model_name]
    if before is None:
        return True
    if before._meta.many_to_many or before.__subclasses__():
        return False
    # The old model finds its referrers only while it is registered, and the schema editor may yet ask it for them.
    before._meta.get_fields()
    gained_a_field = {field.name for field in before._meta.local_fields} < after.fields.keys()
    return delay or gained_a_field
