"""Roles. None implies another."""

from enum import StrEnum


class Role(StrEnum):
    AGENT = "agent"
    REVIEWER = "reviewer"
    PRIVACY = "privacy"
    MANAGER = "manager"
    ADMIN = "admin"
    SOURCE = "source"
    INTAKE = "intake"


STAFF = (Role.REVIEWER, Role.PRIVACY, Role.MANAGER, Role.ADMIN)
OF_PEOPLE = (*STAFF, Role.SOURCE, Role.INTAKE)
OF_AGENTS = (Role.AGENT, Role.SOURCE, Role.INTAKE)

ADMINS = (Role.ADMIN,)
PRIVACY = (Role.PRIVACY,)
REQUEST_OPENERS = (Role.PRIVACY, Role.INTAKE)
REVIEWERS = (Role.REVIEWER,)
WORKERS = (Role.AGENT, Role.REVIEWER)
READERS = (Role.AGENT, Role.REVIEWER, Role.MANAGER, Role.PRIVACY)
