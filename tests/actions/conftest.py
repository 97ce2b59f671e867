import gc

import pytest

from blockcite.cli.main import main


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run a command in this process. Gives its exit code and all that it printed."""
    monkeypatch.setattr(gc, "freeze", lambda: None)

    def run(*args):
        code = main(list(map(str, args)))
        return code, "".join(capsys.readouterr())

    return run
