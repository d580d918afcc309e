import subprocess
import sys
import zipfile

from support import ROOT, environment


def test_the_wheel_holds_the_extension_the_starter_and_the_migrations(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("backseat-*.whl")
    zipfile.ZipFile(wheel).extractall(unpacked := tmp_path / "unpacked")
    for name in ("manifest.json", "background.js", "content.js", "panel.js", "panel.html", "dashboard.html"):
        assert (unpacked / "backseat_backend/extension_bundle" / name).stat().st_size > 0
    for folder in ("starter", "pages_model/starter", "pages_model/foundation"):
        assert (unpacked / "backseat_shared" / folder / "adapter_model.safetensors").exists()

    # Run from the unpacked wheel, which comes before the checkout on the path.
    command = [sys.executable, "-m", "backseat_backend.cli", "train", "--once"]
    subprocess.run(command, cwd=unpacked, env=environment(tmp_path / "home"), check=True)
    assert (tmp_path / "home/backseat.db").exists()
