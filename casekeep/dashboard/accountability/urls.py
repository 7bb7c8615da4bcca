from django.urls import path

from casekeep.dashboard.accountability import read_views, record_views

urlpatterns = [
    path("processing/", record_views.overview, name="processing-record"),
    path("processing/export/", record_views.export, name="export-processing-record"),
    path("processing/purpose/", record_views.purpose, name="declare-purpose"),
    path("processing/controller/", record_views.controller, name="set-controller"),
    path("reads/export/", read_views.export_reads, name="export-reads"),
    path("reads/people/", read_views.people, name="people-affected"),
    path("reads/people/export/", read_views.export_people, name="export-people-affected"),
]
