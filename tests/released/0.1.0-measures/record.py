"""Writes `reports.zip`: the reports of `0.1.0-wordings`, continued and so saved in format 2.

It ran once, as `PYTHONPATH=. python tests/released/0.1.0-measures/record.py`.
"""

import os
import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

from tests.test_released_wordings import (
    FOLDER,
    LANGUAGES,
    ON_ANVIL,
    ON_DEMO,
    continued,
    file_of,
    flags_for,
    stored_chain,
)

with (
    ZipFile(Path(__file__).with_name("reports.zip"), "w", ZIP_DEFLATED) as kept,
    stored_chain(FOLDER) as url,
):
    for name in (*ON_ANVIL, *ON_DEMO):
        for language in LANGUAGES:
            with TemporaryDirectory() as folder, chdir(folder):
                shutil.copytree(FOLDER, folder, dirs_exist_ok=True)
                os.environ["BLOCKCITE_HOME"] = f"{folder}/home"
                proofs = ["--prove"] if name in ("proven", "poisoned") else []
                report = continued(name, language, *flags_for(name, url), *proofs)
                kept.writestr(file_of(name, language).name, report)
