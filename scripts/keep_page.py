"""Save what the page stores, for later versions to open: python -m scripts.keep_page FOLDER

Run it into a new folder under tests/released whenever one of those formats gets a new version.
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import requests

from blockcite.local.demo_addresses import ALICE, BOB
from tests.support.anvil import run_anvil
from tests.web.forms import ask, post, until
from tests.web.served import served


def fill(url, endpoint):
    parent = until(ask(url, f"Alice,{ALICE}"), 'id="verdict"')
    until(post(parent.url + "/verify"), 'id="verdict"')
    until(post(parent.url + "/follow-up", text=BOB), 'id="verdict"')
    forged = requests.get(parent.url + "/report.json").text.replace("1250", "9250")
    until(post(url + "upload", {"report": forged}), 'id="verdict"')
    post(url + "settings/labels", labels=f"{BOB},Treasury")
    post(url + "settings/endpoint", url=endpoint, keep="on")


if __name__ == "__main__":
    with TemporaryDirectory() as home, run_anvil() as node:
        with served(home, "--chain", "demo") as url:
            fill(url, node.url)
        for name in ("reports", "web"):
            shutil.copytree(Path(home, name), Path(sys.argv[1], name))
