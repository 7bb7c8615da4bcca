from reconciliation.models.callbacks import Callback, Receiver
from reconciliation.models.connections import Connection, ConnectorTask, Recheck
