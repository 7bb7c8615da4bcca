from django.apps import AppConfig


class ReconciliationConfig(AppConfig):
    name = "reconciliation"

    def ready(self) -> None:
        from cases.actions import planner
        from cases.actions.sources import SourceReader, register_reader
        from reconciliation.actions import planning
        from reconciliation.actions.resume_reads import plan_reads
        from reconciliation.queries.sources import source_readers

        register_reader(SourceReader(connectors=source_readers, plan=plan_reads))
        planner.register(planning.plan)
