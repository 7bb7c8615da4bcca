"""The country whose national phone numbers are understood, from the environment to a setting."""

import phonenumbers
from django.core.exceptions import ImproperlyConfigured


def parse_region(text: str) -> str:
    """An ISO 3166 code in capitals, or "" if none is given."""
    region = text.strip().upper()
    if region and region not in phonenumbers.SUPPORTED_REGIONS:
        raise ImproperlyConfigured("CASEKEEP_PHONE_REGION must be a country's two-letter code, such as US or GB.")
    return region
