from datetime import timedelta

from core.rules.backoff import backoff


def test_the_wait_doubles_up_to_the_longest_however_many_retries_there_were():
    first, longest = timedelta(seconds=5), timedelta(minutes=1)
    waits = [backoff(retries, first=first, longest=longest) for retries in (0, 1, 2, 3, 4, 10**6)]
    assert [wait.total_seconds() for wait in waits] == [5, 10, 20, 40, 60, 60]
