"""A private Casekeep for the tests of an agent. The `casekeep` fixture of the pytest plugin is a `Sandbox`."""

from casekeep_client.testing.process import SandboxError, SandboxProcess
from casekeep_client.testing.reviewers import Reviewers
from casekeep_client.testing.sandbox import Sandbox

__all__ = ["Reviewers", "Sandbox", "SandboxError", "SandboxProcess"]
