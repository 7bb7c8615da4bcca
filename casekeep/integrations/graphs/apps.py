from django.apps import AppConfig


class GraphsConfig(AppConfig):
    name = "casekeep.integrations.graphs"

    def ready(self) -> None:
        from casekeep.integrations.graphs.memory.corrections import follow_item
        from retention.actions import followers
        from retention.rules.vocabulary import GRAPH_MEMORY

        followers.register(GRAPH_MEMORY, follow_item)
