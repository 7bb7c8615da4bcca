"""The privacy desk."""

from django.urls import path

from retention.views import execution, holds, inventory, packages, reads, requests

ONE = "requests/<uuid:request_id>"

urlpatterns = [
    path("requests/", requests.queue, name="privacy-requests"),
    path("requests/new/", requests.new, name="new-privacy-request"),
    path(f"{ONE}/", requests.detail, name="privacy-request"),
    *(path(f"{ONE}/{name}/", requests.step, {"name": name}, name=f"{name}-request") for name in requests.STEPS),
    path(f"{ONE}/execute/", execution.execute, name="execute-request"),
    path(f"{ONE}/certificate/", requests.certificate, name="request-certificate"),
    path(f"{ONE}/records/", packages.records, name="request-records"),
    path(f"{ONE}/package.html", packages.download, {"suffix": "html"}, name="package-html"),
    path(f"{ONE}/package.json", packages.download, {"suffix": "json"}, name="package-json"),
    path("holds/", holds.hold_list, name="holds"),
    path("holds/new/", holds.place, name="place-hold"),
    path("holds/<uuid:hold_id>/release/", holds.release, name="release-hold"),
    path("inventory/", inventory.overview, name="inventory"),
    path("inventory/records/", inventory.rows, name="inventory-rows"),
    path("disposals/", inventory.disposals, name="disposals"),
    path("reads/", reads.log, name="reads"),
]
