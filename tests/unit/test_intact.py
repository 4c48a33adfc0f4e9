import subprocess
import sys
import zipfile
from io import BytesIO

from repromatrix.probe import INTACT_SCRIPT
from support.wheels import wheel


def test_a_file_that_another_package_overwrote_is_named(tmp_path):
    def check():
        command = [sys.executable, INTACT_SCRIPT, "mine"]
        return subprocess.run(command, env={"PYTHONPATH": tmp_path}, capture_output=True, text=True)

    zipfile.ZipFile(BytesIO(wheel("mine", "1.0", {"mine.py": "ours = 1"})[1])).extractall(tmp_path)
    assert check().returncode == 0
    (tmp_path / "mine.py").write_text("theirs = 1")
    assert "mine.py is another package's copy" in check().stderr
