"""A presigned link names its signer's key, and holds no lasting secret."""

import json
from urllib.parse import quote

import pytest

from retention.rules import credentials

KEY_ID = "AKIA" + "IOSFODNN7EXAMPLE"
SCOPE = f"{KEY_ID}/20300101/us-east-1/s3/aws4_request"
LINK = f"https://files.example.com/a.pdf?X-Amz-Credential={quote(SCOPE, safe='')}&X-Amz-Signature={'0' * 64}"


@pytest.mark.parametrize(
    "content",
    [
        LINK,
        f"https://files.example.com/a.pdf?X-Amz-Credential={SCOPE.replace('AKIA', 'ASIA')}",
        f"https://files.example.com/a.pdf?AWSAccessKeyId={KEY_ID}&Expires=1&Signature=abc%3D",
        f"https://viewer.example.com/?url={quote(LINK, safe='=')}",
        json.dumps({"x-amz-credential": SCOPE}).replace("/", "\\/"),
        {"fields": {"AWSAccessKeyId": KEY_ID}},
    ],
)
def test_a_presigned_link_is_no_credential(content):
    assert credentials.mask(content) == (content, [])


def test_a_checkpoint_keeps_the_link_and_still_refuses_a_key(world):
    case = world.open()
    case.checkpoint(data={"link": LINK})
    assert case.read()["checkpoint"]["data"] == {"link": LINK}
    for secret in (f"aws_access_key_id={KEY_ID}", f"{LINK}&key=sk_live_{'a' * 24}"):
        assert "data.link" in case.checkpoint(400, data={"link": secret})["errors"]
