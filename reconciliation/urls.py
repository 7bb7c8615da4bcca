from django.urls import path

from reconciliation.views import attempts

urlpatterns = [
    path("cases/attempts/<uuid:attempt_id>/", attempts.reconcile, name="reconcile"),
    path("cases/attempts/<uuid:attempt_id>/observe/", attempts.observe, name="observe"),
]
