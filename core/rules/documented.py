"""The base of models whose fields are described by their docstrings.

To find a model's source before Python 3.13, pydantic asks `inspect` which module each calling frame is in. For a file
that is not in its index, `inspect` goes through every loaded module, which would be a seventh of a process's start.
"""

import inspect
import sys
from typing import Any

from pydantic import BaseModel, ConfigDict


def _index(*modules: str) -> None:
    for name in modules:
        if file := getattr(sys.modules.get(name), "__file__", None):
            inspect.modulesbyfile[file] = name


_index(__name__, *(name for name in list(sys.modules) if name.startswith("pydantic.")))


class Documented(BaseModel):
    model_config = ConfigDict(defer_build=True, use_attribute_docstrings=True)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        _index(cls.__module__)
