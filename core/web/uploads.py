"""Uploaded files are held in memory, so a request that could not fit is refused before any of it is read."""

from typing import Any

from django.core.exceptions import RequestDataTooBig
from django.core.files.uploadhandler import MemoryFileUploadHandler
from django.http import HttpRequest

from core.tables.sheets import MAX_FILE_BYTES

OTHER_FIELDS = 64 << 10


class InMemory(MemoryFileUploadHandler):
    """Keeps uploads in memory. Django would use a temporary file of any size, which a killed worker leaves behind."""

    def __init__(self, request: HttpRequest, largest: int = MAX_FILE_BYTES) -> None:
        super().__init__(request)
        self.largest = largest

    def handle_raw_input(self, input_data: Any, META: Any, content_length: int, *args: Any, **kwargs: Any) -> None:
        if content_length > self.largest + OTHER_FIELDS:
            raise RequestDataTooBig
        self.activated = True
