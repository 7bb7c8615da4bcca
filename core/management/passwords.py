"""Passwords chosen at the command line."""

import getpass
import sys

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.core.management.base import OutputWrapper

from core.errors import Invalid
from core.models import Actor


def ask_for_password(stdout: OutputWrapper, person: Actor) -> str:
    """What the person typed. Empty if they want one made, or if this is not a terminal."""
    if not (sys.stdin.isatty() and stdout.isatty()):
        return ""
    password = getpass.getpass("Password (leave empty to have one made): ")
    if password:
        if getpass.getpass("Again: ") != password:
            raise Invalid({"password": "The two differ. Try again."})
        try:
            validate_password(password, person)
        except ValidationError as error:
            raise Invalid({"password": error.messages}) from None
    return password
