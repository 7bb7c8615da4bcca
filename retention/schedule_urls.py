from django.urls import path

from retention.views import schedules

urlpatterns = [
    path("retention/schedule/import/", schedules.upload, name="import-schedule"),
    path("retention/schedule/export/", schedules.export, name="export-schedule"),
]
