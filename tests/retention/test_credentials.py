import pytest

from retention.rules import credentials

PREFIXES = ["sk_live_", "rk_test_", "whsec_", "sk-ant-", "sk-", "github_pat_", "glpat-", "xoxb-", "AIza", "ck_"]
SECRETS = [prefix + "a1" * 20 for prefix in (*PREFIXES, *(f"gh{kind}_" for kind in "pousr"))]
SECRETS += ["AKIA" + "A1" * 8, "ASIA" + "A1" * 8, "-----BEGIN PRIVATE KEY-----"]


@pytest.mark.parametrize("secret", SECRETS, ids=lambda secret: secret[:10])
def test_each_kind_is_found_when_it_is_all_there_is(secret):
    assert credentials.found_in({"note": secret}) == ["note"]


def test_ordinary_text_is_not_searched():
    assert not credentials.may_be_in('{"task_id": "It went through, right enough."}')
