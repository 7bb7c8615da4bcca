"""One module for each made-up story, with `STARTED_AGO` and `run(scenario)`."""

from importlib import import_module
from pkgutil import iter_modules

STORIES = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
