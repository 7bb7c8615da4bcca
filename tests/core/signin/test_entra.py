"""Microsoft Entra's claims, sent by a stand-in provider on loopback."""

import pytest

from core.actions.actors import Access, add_person
from core.models import Actor
from tests.core.signin.test_company import arrive, issuer, signed_in

__all__ = ["arrive", "issuer"]

OVERAGES = [{"_claim_names": {"groups": "src1"}}, {"hasgroups": True}]


@pytest.mark.parametrize(("vouched", "opens"), [({"xms_edov": True}, True), ({"xms_edov": False}, False), ({}, False)])
def test_an_address_in_a_verified_domain_opens_its_account(arrive, vouched, opens):
    person = add_person(name="sam", access=Access(roles=["reviewer"], email="sam@example.com"), by=None)
    assert (signed_in(arrive(email="sam@example.com", **vouched)) == person) == opens


@pytest.mark.parametrize("overage", OVERAGES)
def test_groups_that_are_left_out_take_no_role_and_give_none(arrive, world, overage):
    assert "in too many" in arrive(groups=None, **overage).text
    assert not Actor.objects.exists()
    person = signed_in(arrive())
    assert signed_in(arrive(groups=None, **overage)).roles == ["reviewer"]
    world.wait(days=31)
    assert "in too many" in arrive(groups=None, **overage).text
    assert Actor.objects.get(pk=person.pk).roles == ["reviewer"]
