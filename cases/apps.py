from django.apps import AppConfig


class CasesConfig(AppConfig):
    name = "cases"

    def ready(self) -> None:
        from cases.actions.corrections import follow_task
        from cases.actions.statements import follow_checkpoint
        from retention.actions import followers

        followers.register("task", follow_task)
        followers.register("checkpoint", follow_checkpoint)
