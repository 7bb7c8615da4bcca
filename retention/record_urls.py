from django.urls import path

from retention.forms.changes import CHANGES
from retention.views import changes, classes, reviews

urlpatterns = [
    path("retention/classes/", classes.class_list, name="retention-classes"),
    path("retention/classes/new/", classes.add, name="add-retention-class"),
    path("retention/classes/<uuid:class_id>/", classes.class_page, name="retention-class"),
    path("retention/classes/<uuid:class_id>/change/", classes.change, name="change-retention-class"),
    path("retention/classes/<uuid:class_id>/event/", classes.record_event, name="record-retention-event"),
    path("retention/review/", reviews.review, name="disposition-review"),
    *(
        path(
            f"cases/records/<uuid:record_id>/{each.slug}/",
            changes.change_record,
            {"change": each},
            f"{each.slug}-record",
        )
        for each in CHANGES
    ),
]
