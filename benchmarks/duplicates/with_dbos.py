"""A worker: a DBOS workflow with the effect in a step."""

from dbos import DBOS, SetWorkflowID

from benchmarks.duplicates.job import AMOUNT, Job, peer_database

job = Job.given()
DBOS(config={"name": "refunds", "system_database_url": peer_database(), "enable_otlp": False, "log_level": "ERROR"})


@DBOS.step()
def refund(amount: str) -> dict:
    return job.refund(amount, f"{DBOS.workflow_id}:{DBOS.step_id}")


@DBOS.workflow()
def handle(amount: str) -> dict:
    return refund(amount)


# DBOS recovers its pending workflows when it launches.
DBOS.launch()
if job.recovering:
    DBOS.retrieve_workflow(job.order).get_result(polling_interval_sec=0.05)
else:
    with SetWorkflowID(job.order):
        handle(AMOUNT)
print("finished")
DBOS.destroy()
