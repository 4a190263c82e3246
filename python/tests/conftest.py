import os

import pytest
from model import Model

pytest_plugins = ["pytester"]


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    """Every test has an empty working folder, and no provider but this one."""
    server = Model()
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", raising=False)
    for name in list(os.environ):
        if name.upper().startswith(("OPENAI", "ANTHROPIC", "LANG", "GITHUB", "MODEL")):
            monkeypatch.delenv(name)
        elif name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789")
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def run_pytest(pytester, monkeypatch):
    """pytest in a process of its own, with this plugin and xdist and no other."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    plugins = ["-p", "runlines.pytest_plugin", "-p", "xdist.plugin"]
    return lambda *arguments: pytester.runpytest_subprocess(*plugins, *arguments, timeout=120)
