import os
import subprocess
import sys
from zipfile import ZipFile

from tests.support.anvil import ROOT


def test_the_wheel_holds_every_data_file_and_runs_the_demo(tmp_path):
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT]
    subprocess.run(command, check=True, capture_output=True)
    with ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    files = [path for path in (ROOT / "src").rglob("*.*") if path.suffix != ".pyc"]
    assert [
        f for f in files if not (tmp_path / "site" / f.relative_to(ROOT / "src")).exists()
    ] == []
    script = "import blockcite.cli.main as m; print(m.__file__); raise SystemExit(m.main(['demo']))"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(str(tmp_path / "site"))
