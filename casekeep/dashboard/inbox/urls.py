from django.urls import path

from casekeep.dashboard.inbox import bulk, duplicates, reviewing, views

urlpatterns = [
    path("", views.inbox, name="inbox"),
    path("back/", views.back, name="inbox-back"),
    path("next/", reviewing.next_item, name="inbox-next"),
    path("stop/", reviewing.stop, name="inbox-stop"),
    path("decide/", bulk.decide_many, name="inbox-decide"),
    path("items/<uuid:item_id>/snooze/", reviewing.snooze, name="inbox-snooze"),
    path("views/new/", views.save_view, name="save-view"),
    path("views/<uuid:view_id>/remove/", views.remove_view, name="remove-view"),
    path("duplicates/<uuid:attempt_id>/", duplicates.dismiss_duplicate, name="dismiss-duplicate"),
]
