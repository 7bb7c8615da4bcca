import pytest

from tests.casekeep.integrations.transcripts.samples import answer, calling, messages, read_one, results, user

ASK = user("Pay the invoice.")
PAY = ("1", "pay", {"invoice_id": "I-1"})


def result_of(content, **more):
    return results(read_one([ASK, calling(PAY), answer("1", content, **more)]))[0]


@pytest.mark.parametrize(
    "content",
    ["", "ok", "Errors: none", "Paid 503.", '{"error": null}', '{"note": "timeout set to 30"}'],
)
def test_a_result_with_no_error_is_acknowledged(content):
    assert result_of(content) == "acknowledged"


@pytest.mark.parametrize(
    "content",
    [
        "Error: payment amount does not add up, total price is 500, but paid 20",
        "Error: total price is 503",
        "Error: not enough seats on flight HAT503",
        "Error: 550 is more than the balance",
        "Error: promo code 500 has expired",
        "Error: order 502 not found",
        "Error: no connection between JFK and SEA",
        "Error: timeout must be positive",
        "Error: HTTP 402",
        "ValueError: no such invoice",
        '{"error": {"code": "card_declined", "amount": 500}}',
        '{"ok": false}',
    ],
)
def test_a_definite_error_is_failed(content):
    assert result_of(content) == "failed"


@pytest.mark.parametrize(
    "content",
    [
        "Error: request timed out after 30s",
        "Error: ETIMEDOUT",
        "TimeoutError: ",
        "Error: connection reset by peer",
        "Error: Connection to the bank was lost",
        "Error: socket hang up",
        "Error: 503",
        "Error 500: something broke",
        "Error: 502 Bad Gateway",
        "Error: HTTP 504",
        "Error code: 529 - overloaded",
        "Error: Request failed with status code 500",
        "Error: upstream returned 503",
        '{"error": {"status": 503}}',
        "Request timed out",
    ],
)
def test_an_error_that_leaves_the_effect_in_doubt_is_unknown(content):
    assert result_of(content) == "unknown"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Exit code: 0\nOutput:\nError: none\nexit code 1", "acknowledged"),
        ("Chunk ID: 1\nWall time: 1 seconds\nProcess exited with code 2\nOutput:\nno", "failed"),
        ("test_timeout failed\n\nCommand exited with code 1", "failed"),
        ("Exit code: 28\ncurl: (28) Operation timed out", "unknown"),
        ("Exit code: 137\nKilled", "unknown"),
        ("sending\n\nCommand exited with code 124", "unknown"),
        ("aborted by user after 3.1s", "unknown"),
        ('{"stdout": "", "stderr": "no", "exitCode": 1}', "failed"),
        ('{"stdout": "", "interrupted": true}', "unknown"),
        ('[{"stdout": "", "stderr": "", "outcome": {"type": "timeout"}}]', "unknown"),
        ('[{"stdout": "", "stderr": "", "outcome": {"type": "exit", "exit_code": 3}}]', "failed"),
        ('{"payment": "p-1", "return_code": 200}', "acknowledged"),
        ('{"result": {"content": [{"type": "text", "text": "Error: no"}]}, "jsonrpc": "2.0", "id": 1}', "failed"),
        ("MCP error -32001: Request timed out", "unknown"),
        ("meta=None content=[TextContent(text='No.')] isError=True", "failed"),
        ("{'success': False, 'why': 'closed'}", "failed"),
        ("{'error': None}", "acknowledged"),
        ('{"comment_id": 7, "content": "Error: the lamp is broken"}', "acknowledged"),
        ('{"status": "declined"}', "failed"),
        ('[{"status": "failed"}]', "acknowledged"),
    ],
)
def test_a_failure_inside_text_or_json_is_found(content, expected):
    assert result_of(content) == expected


@pytest.mark.parametrize(("tool", "arguments"), [("reject_claim", {}), ("update_claim", {"to": "Rejected"})])
def test_a_status_that_the_call_asked_for_is_no_failure(tool, arguments):
    run = [ASK, calling(("1", tool, arguments)), answer("1", '{"status": "rejected"}')]
    assert results(read_one(run)) == ["acknowledged"]


def test_a_flag_makes_any_text_an_error():
    assert result_of("declined", error=True) == "failed"
    assert result_of(None, error="gateway timeout") == "unknown"
    assert result_of("fine", error="false") == "acknowledged"


def test_two_turns_that_use_one_id_are_two_calls_each_with_its_own_result():
    run = [ASK, calling(PAY), answer("1", "Error: declined"), calling(PAY), answer("1", "ok")]
    assert results(read_one(run)) == ["failed", "acknowledged"]


def test_a_later_result_with_a_reused_id_does_not_answer_an_earlier_turn():
    digest = read_one([ASK, calling(PAY), calling(PAY), answer("1", "ok")])
    assert results(digest) == ["unknown", "acknowledged"]
    assert digest.writes[1].possible_duplicate


def test_parallel_calls_are_answered_by_id_in_any_order():
    run = [ASK, calling(PAY, ("2", "ship", {})), answer("2", "Error: no"), answer("1", "ok")]
    assert results(read_one(run)) == ["acknowledged", "failed"]


def test_a_result_for_another_call_answers_nothing_and_is_reported():
    digest = read_one([ASK, calling(PAY), answer("7", "ok")])
    assert results(digest) == ["unknown"]
    assert "matched no call" in digest.warnings[0]


def test_a_simulated_users_calls_are_not_the_agents():
    requested = {"id": "2", "name": "toggle_wifi", "arguments": {}, "requestor": "user"}
    run = [ASK, calling(PAY), calling(("1", "reboot", {}), role="user"), answer("1", "ok")]
    run += [{"role": "assistant", "tool_calls": [requested]}, answer("2", "ok")]
    assert [(w.tool, w.result) for w in read_one(run).writes] == [("pay", "unknown")]


def test_tools_that_the_provider_ran_carry_their_own_results():
    search = {"type": "web_search_call", "id": "ws", "status": "completed"}
    remote = {"type": "mcp_call", "id": "m", "name": "pay", "arguments": "{}"}
    digest = read_one([ASK, search, remote | {"output": "ok"}, remote | {"error": "declined"}])
    assert (digest.reads, results(digest)) == ({"web_search": 1}, ["acknowledged", "failed"])


@pytest.mark.parametrize(
    ("first_result", "second", "flagged"),
    [
        ("Error: 503", {"invoice_id": "I-1", "reason": "again", "idempotency_key": "b"}, True),
        ("Error: 503", {"invoice_id": "I-2"}, False),
        ("Error: declined", {"invoice_id": "I-1"}, False),
    ],
)
def test_only_a_repeat_of_an_unknown_write_is_a_possible_duplicate(first_result, second, flagged):
    steps = [("pay", {"invoice_id": "I-1"}, first_result), ("pay", second, "ok")]
    assert read_one(messages(steps=steps)).writes[1].possible_duplicate is flagged


def test_read_patterns_replace_the_defaults():
    digest = read_one(messages(), reads=["refund_*"])
    assert [write.tool for write in digest.writes] == ["get_order", "close_ticket"]
