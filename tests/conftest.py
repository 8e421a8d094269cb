import gc

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The frameworks' objects last as long as the run, so the collector need never visit them."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()
