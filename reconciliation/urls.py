from django.urls import path

from reconciliation.views import attempts, workbench

urlpatterns = [
    path("workbench/", workbench.workbench, name="workbench"),
    path("cases/attempts/<uuid:attempt_id>/check/", attempts.check, name="check-now"),
    path("cases/attempts/<uuid:attempt_id>/", attempts.reconcile, name="reconcile"),
    path("cases/attempts/<uuid:attempt_id>/observe/", attempts.observe, name="observe"),
]
