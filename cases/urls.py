from django.urls import path

from cases.views import by_hand, case, checkpoints, conflicts, proposals, records, task, timeline

urlpatterns = [
    path("cases/<uuid:case_id>/", case.overview, name="case"),
    path("cases/<uuid:case_id>/timeline/", timeline.timeline, name="case-timeline"),
    path("cases/<uuid:case_id>/checkpoints/", checkpoints.checkpoints, name="case-checkpoints"),
    path("cases/<uuid:case_id>/records/", records.records, name="case-records"),
    path("cases/<uuid:case_id>/amend/", task.amend, name="amend-case"),
    path("cases/<uuid:case_id>/cancel/", task.cancel, name="cancel-case"),
    path("cases/<uuid:case_id>/close/", task.close, name="close-case"),
    path("cases/<uuid:case_id>/reopen/", task.reopen, name="reopen-case"),
    path("cases/<uuid:case_id>/by-hand/", by_hand.workbench, name="by-hand"),
    path("cases/<uuid:case_id>/by-hand/keep/", by_hand.keep_lease, name="keep-lease"),
    path("cases/<uuid:case_id>/by-hand/hand-back/", by_hand.hand_back, name="hand-back"),
    path("cases/<uuid:case_id>/by-hand/checkpoint/", by_hand.checkpoint, name="checkpoint-by-hand"),
    path("cases/<uuid:case_id>/by-hand/<str:key>/propose/", by_hand.propose, name="propose-by-hand"),
    path("cases/<uuid:case_id>/by-hand/<str:key>/complete/", by_hand.complete, name="complete-by-hand"),
    path("cases/<uuid:case_id>/by-hand/<str:key>/dispatch/", by_hand.send, name="dispatch-by-hand"),
    path("cases/attempts/<uuid:attempt_id>/report/", by_hand.report, name="report-by-hand"),
    path("cases/proposals/<uuid:proposal_id>/", proposals.review_proposal, name="review-proposal"),
    path("cases/proposals/<uuid:proposal_id>/revoke/", proposals.revoke, name="revoke-proposal"),
    path("cases/refusals/<uuid:refusal_id>/lift/", proposals.lift, name="lift-refusal"),
    path("cases/conflicts/<uuid:conflict_id>/", conflicts.decide, name="decide-conflict"),
    path("cases/records/<uuid:record_id>/", records.record, name="case-record"),
]
