"""The TypeScript client's example agent, with the AI SDK's mock model."""

import json
import subprocess
from dataclasses import asdict

from tests.scenario.driver import Report
from tests.support.typescript import compiled

DRIVER = compiled("driver")


def run(task):
    ran = subprocess.run(
        ["node", DRIVER], input=json.dumps(asdict(task)), stdout=subprocess.PIPE, text=True, check=True
    )
    return Report(**json.loads(ran.stdout))
