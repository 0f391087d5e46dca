"""What a finished build is, as Meson recorded it, and the licence notices that it needs."""

import json
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# By each notice's name, the Debian package that has it.
EVERYWHERE = {
    "CLI11": "libcli11-dev",
    "fmt": "libfmt-dev",
    "utfcpp": "libutfcpp-dev",
    "nlohmann-json": "nlohmann-json3-dev",
    "GCC-runtime": "gcc-12-base",
}
ON_WINDOWS = {"MinGW-w64": "mingw-w64-common"}
IN_THE_BACK_END = {"OpenBLAS": "libopenblas-dev", "KissFFT": "libkissfft-dev"}


class Build:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        records = {
            name: json.loads((folder / f"meson-info/intro-{name}.json").read_text())
            for name in ("buildoptions", "projectinfo", "installed")
        }
        self.options = {option["name"]: option["value"] for option in records["buildoptions"]}
        self.version: str = records["projectinfo"]["version"]
        self.files = {Path(path).name for path in records["installed"].values()}
        self.is_for_windows = "shimctl.exe" in self.files

    def architecture(self) -> str:
        header = (self.folder / "tools/shimctl/shimctl").read_bytes()[:20]
        return {62: "x86_64", 183: "aarch64"}[int.from_bytes(header[18:], "little")]  # e_machine

    def cuda_major(self) -> str | None:
        """That of the stubs, if it has any."""
        if "libgpushim-cudart.a" not in self.files:
            return None
        version: str = json.loads((self.folder / "stubs/cudart.json").read_text())["version"]
        return version.split(".")[0]

    def make_archive(self, tree: Path, folder: Path) -> str:
        """Adds the licence and the notices to a tree, and packs it under its own name."""
        shutil.copy(ROOT / "LICENSE", tree / "LICENSE.txt")
        self.copy_notices(tree / "notices")
        kind = "zip" if self.is_for_windows else "gztar"
        archive = str(folder.resolve() / tree.name)
        return shutil.make_archive(
            archive, kind, tree.parent, tree.name, owner="root", group="root"
        )

    def copy_notices(self, folder: Path) -> None:
        """Those of other people's code that is linked in."""
        packages = EVERYWHERE | (ON_WINDOWS if self.is_for_windows else {})
        if self.files & {"gpushim-cpu.so", "gpushim-cpu.dll"}:
            packages |= IN_THE_BACK_END
        folder.mkdir(parents=True)
        for name, package in packages.items():
            notice = Path("/usr/share/doc", package, "copyright")
            if not notice.exists():
                raise SystemExit(f"{notice} is missing, and the package must carry that notice")
            shutil.copy(notice, folder / f"{name}.txt")
        # Debian's notices refer to these two by their paths.
        for name in ("GPL-3", "Apache-2.0"):
            shutil.copy(Path("/usr/share/common-licenses", name), folder / f"{name}.txt")
