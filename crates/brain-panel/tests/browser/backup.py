"""Backs an add-on's data up and restores it elsewhere, as the Supervisor's apps/app.py does.

backup.py FROM TO EXCLUDED...
"""

import shutil
import sys
import tarfile
import tempfile
from pathlib import Path, PurePath

SUPERVISORS_VIEW = PurePath("/data/apps/data/local_brain")

source, target, *excluded = sys.argv[1:]


def unless_excluded(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    path = SUPERVISORS_VIEW / PurePath(member.name).relative_to("data")
    return None if any(path.match(pattern) for pattern in excluded) else member


with tempfile.TemporaryDirectory() as scratch:
    with tarfile.open(Path(scratch, "backup.tar"), "w") as archive:
        archive.add(source, "data", filter=unless_excluded)
    shutil.unpack_archive(Path(scratch, "backup.tar"), scratch)
    # This keeps each file's mode, and makes root its owner.
    shutil.copytree(Path(scratch, "data"), target, symlinks=True)
