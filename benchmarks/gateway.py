"""A read from mcp-server-git, through the gateway and directly. Both are processes of their own, as under a host."""

import asyncio
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from mcp import Client, StdioServerParameters

WARM_UP, COMMITS = 20, 10
CLIENT = Path(__file__).parents[1] / "client"


def measure(url, token, *, rounds):
    """Seconds for each `git_log`. Every round takes one of each, in a new order."""
    with TemporaryDirectory() as folder:
        git = ["git", "-C", folder, "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
        subprocess.run([*git, "init", "-q"], check=True)
        for number in range(COMMITS):
            subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", f"Change {number}"], check=True)
        return asyncio.run(_measure({"CASEKEEP_URL": url, "CASEKEEP_TOKEN": token}, folder, rounds))


async def _measure(casekeep, folder, rounds):
    server = ["-m", "mcp_server_git"]
    gateway = ["-m", "casekeep_client.gateway", "--workflow", "code", "--reads", "git_log", "--", sys.executable]
    environment = {**casekeep, "PYTHONPATH": str(CLIENT)}
    async with (
        Client(StdioServerParameters(command=sys.executable, args=server)) as direct,
        Client(StdioServerParameters(command=sys.executable, args=[*gateway, *server], env=environment)) as through,
    ):
        clients, samples, order = (
            {"direct": direct, "gateway": through},
            {"direct": [], "gateway": []},
            random.Random(1),
        )
        for _ in range(WARM_UP + rounds):
            for name in order.sample(list(clients), len(clients)):
                began = time.perf_counter()
                result = await clients[name].call_tool("git_log", {"repo_path": folder})
                samples[name].append(time.perf_counter() - began)
                assert not result.is_error, result
    return {name: seconds[WARM_UP:] for name, seconds in samples.items()}
