from datetime import timedelta
from typing import Any

from casekeep.demo import cast
from casekeep.demo.live import first_step
from casekeep.demo.seeding import seed
from core.actions.actors import named
from core.actions.tokens import issue_token
from core.db import clock
from core.management.base import ActionCommand

TOKEN_DAYS = 30


class Command(ActionCommand):
    help = "Fill an empty installation with made-up cases and a sign-in for every role. Safe to run again."

    def handle(self, *args: Any, **options: Any) -> None:
        added = seed()
        say = self.stdout.write
        news = f"Made-up stories added: {added}." if added else "Its made-up cases are as you left them."
        say(f"\nThis is a demo. {news}")
        say(f"Sign in with any of these names, and the password {cast.PASSWORD}\n\n")
        for account in cast.PEOPLE:
            say(f"  {account.name:<18}{account.work}")
        if first_step():
            say("\nBegin as reviewer: approve the refund at the top of the inbox, and watch it settle.")
        # Only a token's hash is kept, so an earlier one cannot be shown again.
        if (agent := named(cast.SUPPORT)).is_active:
            _, secret = issue_token(actor=agent, expires_at=clock.now() + timedelta(days=TOKEN_DAYS), by=None)
            say(f"\nTo call the API as {agent.name}, for the next {TOKEN_DAYS} days:\n\n")
            say(f"  export CASEKEEP_TOKEN={secret}")
        self.stdout.flush()
