import gc
import re

import pytest

from blockcite.cli.main import main


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run a command in this process. Gives its exit code and all that it printed of its own."""
    monkeypatch.setattr(gc, "freeze", lambda: None)

    def run(*args):
        code = main(list(map(str, args)))
        out, err = capsys.readouterr()
        return code, out + re.sub(r"\AUsing .*, from the working folder.*\n", "", err)

    return run
