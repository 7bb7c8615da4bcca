"""The command itself, and real servers."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from cases.models import Attempt
from tests.client.gateway.conftest import proposal, said, status

ROOT = Path(__file__).parents[3]
GATEWAY = [sys.executable, "-m", "casekeep_client.gateway"]
FILESYSTEM_SERVER = ROOT / "client-ts/node_modules/.bin/mcp-server-filesystem"
# It reports its environment, makes noise, and dies at the first call of a tool.
DYING_SERVER = """
import json, os, sys
print("Starting up...", flush=True)
for request in map(json.loads, sys.stdin):
    if request["method"] == "tools/call":
        sys.exit(request["params"]["name"])
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": {"environment": dict(os.environ)}}), flush=True)
"""


@pytest.fixture
def environment(world, live_server):
    casekeep = {"CASEKEEP_URL": live_server.url, "CASEKEEP_TOKEN": world.agent.token}
    return {**os.environ, **casekeep, "PYTHONPATH": str(ROOT / "client")}


def test_the_command_before_mcp_server_git(world, host, environment, tmp_path):
    from mcp import StdioServerParameters

    def git(*arguments):
        return subprocess.check_output(["git", "-C", tmp_path, *arguments], text=True)

    git("init", "-q")
    (tmp_path / "a.txt").write_text("A")
    world.policy("code", actions={"git_add": {"approvals": 0}})
    options = ["--workflow", "code", "--reads", "git_log", "git_diff*", "--", sys.executable, "-m", "mcp_server_git"]
    repository = {"repo_path": str(tmp_path)}
    with host(StdioServerParameters(command=GATEWAY[0], args=[*GATEWAY[1:], *options], env=environment)) as gateway:
        assert "git_commit" in [tool.name for tool in gateway.list_tools().tools]
        assert not gateway.call("git_add", **repository, files=["a.txt"]).is_error
        world.approve(proposal(world, gateway.call("git_commit", **repository, message="Add A")))
        commits = [gateway.call("git_commit", **repository, message="Add A") for _ in range(2)]
        assert [status(each) for each in commits] == [None, "replayed"]
        assert "Add A" in said(gateway.call("git_log", **repository))
    assert git("log", "--format=%s") == "Add A\n"
    assert set(Attempt.objects.values_list("revision__destination", flat=True)) == {"mcp-git"}


def test_before_the_filesystem_server(world, connect, automatic, tmp_path):
    from casekeep_client.gateway.upstream import Address

    assert FILESYSTEM_SERVER.exists(), "Run scripts/test, which installs the Node packages."
    path = str(tmp_path / "note.txt")
    with connect(Address(command=[str(FILESYSTEM_SERVER), str(tmp_path)]), reads="read_*") as gateway:
        results = [gateway.call("write_file", path=path, content=text) for text in "ABBA"]
        assert [status(each) for each in results] == [None, None, "replayed", "waiting"]
        world.approve(proposal(world, results[-1]), allow_repeat=True)
        gateway.call("write_file", path=path, content="A")
        assert said(gateway.call("read_text_file", path=path)) == "A"
        assert status(gateway.call("move_file", source=f"{path}.missing", destination=f"{path}.new")) == "unknown"
        assert status(gateway.call("move_file", source=path, destination=f"{path}.new")) == "unknown"
    assert [each.name for each in tmp_path.iterdir()] == ["note.txt"]


def test_stdout_has_only_protocol_the_server_no_token_and_its_death_is_unknown(world, environment, automatic):
    command = [*GATEWAY, "--workflow", "notes", "--", sys.executable, "-c", DYING_SERVER]
    environment |= {"ITS_OWN_KEY": "kept", "COPY": f"Bearer {world.agent.token}"}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, env=environment, text=True, **pipes) as gateway:

        def send(*messages):
            print(*(json.dumps(each) for each in messages), sep="\n", file=gateway.stdin, flush=True)
            return json.loads(gateway.stdout.readline())

        def call(tool, **id):
            return {"jsonrpc": "2.0", "method": "tools/call", "params": {"name": tool}, **id}

        try:
            seen = send({"jsonrpc": "2.0", "id": 1, "method": "initialize"})["result"]["environment"]
            assert seen["ITS_OWN_KEY"] == "kept" and world.agent.token not in str(seen)
            assert send([call("in a batch", id=2)])["error"]["code"] == -32700
            died = send(call("with no id"), call("write", id=3))
            assert (died["id"], died["result"]["isError"]) == (3, True)
            assert "Do not repeat it" in died["result"]["content"][-1]["text"]
            assert (gateway.wait(120), gateway.stdout.read()) == (1, "")
        finally:
            gateway.kill()
        assert gateway.stderr.read().endswith("write\ncasekeep-gateway: The MCP server has ended.\n")
    assert Attempt.objects.get().status == "unknown"


def test_a_server_that_wants_a_credential_is_explained(stub, environment):
    command = [*GATEWAY, "--workflow", "notes", "--url", stub((401, b"")).url]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, env=environment, text=True, **pipes) as gateway:
        print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}), file=gateway.stdin, flush=True)
        assert "error" in json.loads(gateway.stdout.readline())
        assert "HTTP 401. Check the credential in --header." in gateway.communicate()[1]


@pytest.fixture
def refusal(monkeypatch, capsys):
    from casekeep_client.gateway.command import parse

    monkeypatch.setenv("CASEKEEP_URL", "http://casekeep.test")
    monkeypatch.setenv("CASEKEEP_TOKEN", "our-token")

    def refusal(*arguments):
        with pytest.raises(SystemExit):
            parse(["--workflow", "notes", *arguments])
        printed = capsys.readouterr()
        assert printed.out == ""
        return printed.err

    return refusal


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("tool: {}", "tool: There is no such field. There are reads, tools."),
        ("tools: {pay: {subjet: order}}", "tools.pay.subjet: There is no such field. There are subject, "),
        ("tools: {pay: {subject: [5]}}", "tools.pay.subject.0: Input should be a valid string"),
        ("tools: {pay: {amount: total}}", "tools.pay: `amount` and `currency` go together."),
        ("tools: {pay: {amount: a, currency: USD, scale: cents}}", "tools.pay.scale: `scale` is 'minor'"),
        ("tools: {pay: {rejects: '('}}", "tools.pay.rejects: '(' is not a regular expression"),
        ("tools: {pay: {subject: a, hidden: a}}", "tools.pay: A reviewer must see `a`."),
        ("tools: {pay: order}", "tools.pay: Give fields and their values."),
        ("tools: {pay", "is not YAML"),
    ],
)
def test_a_bad_settings_file_names_the_field(refusal, tmp_path, written, expected):
    (path := tmp_path / "tools.yaml").write_text(written)
    assert expected in refusal("--settings", str(path), "--", "git")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], "Name one server"),
        (["--url", "http://notes.test", "--", "git"], "Name one server"),
        (["--url", "notes.test"], "--url starts with"),
        (["--", "no-such-program"], "There is no command `no-such-program`"),
        (["--wait", "nan", "--", "git"], "--wait is a number"),
        (["--reference", " ", "--", "git"], "--reference is empty"),
        (["--settings", "missing.yaml", "--", "git"], "missing.yaml cannot be read"),
        (["--url", "http://notes.test", "--header", "Key"], "'Name: value'"),
        (["--url", "http://notes.test", "--header", "Key: $CASEKEEP_TOKEN"], "must not get CASEKEEP_TOKEN"),
    ],
)
def test_a_bad_command_line_says_what_to_change(refusal, arguments, expected):
    assert expected in refusal(*arguments)
