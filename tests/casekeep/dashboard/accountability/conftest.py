import csv
import io

import pytest
from django.urls import reverse


@pytest.fixture
def desk(world, client):
    client.force_login(world.privacy.actor)
    return client


@pytest.fixture
def exported(desk):
    def rows(route, **query):
        return list(csv.DictReader(io.StringIO(desk.get(reverse(route), query).getvalue().decode("utf-8-sig"))))

    return rows
