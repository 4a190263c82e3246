"""The pytest plugin: suite files as tests, and the `rehearse` fixture."""

from ._collect import pytest_collect_file
from ._rehearse import Rehearse, pytest_collection_modifyitems, rehearse
from ._session import pytest_addoption, pytest_configure

__all__ = [
    "Rehearse",
    "pytest_addoption",
    "pytest_collect_file",
    "pytest_collection_modifyitems",
    "pytest_configure",
    "rehearse",
]
