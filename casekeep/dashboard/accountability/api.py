from casekeep.dashboard.accountability import record
from core.api.routes import Routes
from core.models import Actor
from core.rules.roles import PRIVACY

routes = Routes("Retention")


@routes.get("processing-record", PRIVACY)
def get_processing_record(by: Actor) -> record.ProcessingRecord:
    """Get the record of processing activities (GDPR Art. 30).

    It is made from the present configuration and data, and from what privacy staff have declared.
    """
    return record.make(by)
