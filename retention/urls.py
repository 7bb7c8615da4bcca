from django.urls import include, path

from retention.forms.changes import CHANGES
from retention.rules.replies import ReplyKind
from retention.views import (
    blackouts,
    classes,
    decisions,
    discovery,
    execution,
    holders,
    holds,
    intake,
    inventory,
    journal_checks,
    packages,
    queue,
    reads,
    replies,
    requests,
    reviews,
    schedules,
)
from retention.views.record_page import change_record

ONE = "requests/<uuid:request_id>"

privacy_desk = [
    path("requests/", queue.queue, name="privacy-requests"),
    path("requests/new/", requests.new, name="new-privacy-request"),
    path(f"{ONE}/", requests.detail, name="privacy-request"),
    *(path(f"{ONE}/{name}/", requests.step, {"name": name}, name=f"{name}-request") for name in requests.STEPS),
    path(f"{ONE}/execute/", execution.execute, name="execute-request"),
    path(f"{ONE}/identifiers/", requests.identifiers, name="request-identifiers"),
    path(f"{ONE}/decide/", decisions.decide, name="decide-request"),
    path(f"{ONE}/certificate/", requests.certificate, name="request-certificate"),
    path(f"{ONE}/records/", packages.records, name="request-records"),
    path(f"{ONE}/replies/", replies.request_replies, name="request-replies"),
    path("requests/settings/", replies.overview, name="request-settings"),
    *(
        path(f"requests/settings/{kind}/", replies.edit_template, {"kind": kind}, f"edit-{kind}-reply")
        for kind in ReplyKind
    ),
    path("requests/settings/webhook/", replies.set_webhook, name="set-completion-webhook"),
    path("requests/settings/webhook/remove/", replies.remove_webhook, name="remove-completion-webhook"),
    path("intake/", intake.own_requests, name="intake"),
    path("intake/new/", intake.new, name="new-intake"),
    path(f"{ONE}/blackouts/", blackouts.edit, name="request-blackouts"),
    path("holds/", holds.hold_list, name="holds"),
    path("holds/new/", holds.place, name="place-hold"),
    path("holds/<uuid:hold_id>/release/", holds.release, name="release-hold"),
    path("discovery/", discovery.overview, name="discovery"),
    path("discovery/identifiers/", discovery.identifiers, name="untagged-identifiers"),
    path("discovery/decide/", discovery.decide, name="decide-identifiers"),
    path("inventory/", inventory.overview, name="inventory"),
    path("inventory/records/", inventory.rows, name="inventory-rows"),
    path("disposals/", inventory.disposals, name="disposals"),
    path("reads/", reads.log, name="reads"),
]

urlpatterns = [
    path("privacy/", include(privacy_desk)),
    path("retention/classes/", classes.class_list, name="retention-classes"),
    path("retention/classes/new/", classes.add, name="add-retention-class"),
    path("retention/classes/<uuid:class_id>/", classes.class_page, name="retention-class"),
    path("retention/classes/<uuid:class_id>/change/", classes.change, name="change-retention-class"),
    path("retention/classes/<uuid:class_id>/event/", classes.record_event, name="record-retention-event"),
    path("retention/review/", reviews.review, name="disposition-review"),
    *(
        path(
            f"cases/records/<uuid:record_id>/{each.slug}/",
            change_record,
            {"change": each},
            f"{each.slug}-record",
        )
        for each in CHANGES
    ),
    path("retention/schedule/import/", schedules.upload, name="import-schedule"),
    path("retention/schedule/export/", schedules.export, name="export-schedule"),
    path("journal/verify/", journal_checks.checks, name="journal-checks"),
    path("holders/", holders.holders, name="holders"),
    path("holders/set-up/", holders.set_address, name="set-holder"),
    path("holders/set-up/pgvector/", holders.set_pgvector, name="set-pgvector"),
    path("holders/<str:name>/confirm/", holders.confirm, name="confirm-notices"),
]
