"""What `casekeep help` prints: Casekeep's own commands, without Django's and its libraries'."""

import textwrap

from django.core.management import get_commands, load_command_class

from core.management.base import ActionCommand

NAME_WIDTH, LINE_WIDTH = 24, 100


def own_commands() -> dict[str, ActionCommand]:
    loaded = {name: load_command_class(app, name) for name, app in sorted(get_commands().items())}
    return {name: command for name, command in loaded.items() if isinstance(command, ActionCommand)}


def overview() -> str:
    rows = (
        textwrap.fill(
            command.help, LINE_WIDTH, initial_indent=f"  {name}".ljust(NAME_WIDTH), subsequent_indent=" " * NAME_WIDTH
        )
        for name, command in own_commands().items()
    )
    more = "`casekeep COMMAND --help` says more. `casekeep help --commands` also lists Django's, such as migrate."
    return "\n".join(["Usage: casekeep COMMAND [ARGUMENTS]", "", *rows, "", more, ""])
