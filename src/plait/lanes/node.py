"""A lane's own `node_modules`, so that `npm install` there cannot change the user's."""

import os
from pathlib import Path

from plait.lanes.ignored import copy_missing, is_inside

_NAME = "node_modules"


def provide_modules(checkout: str, root: str, ignored: list[str]) -> None:
    """Copies each one, unless set-up installed the lane's own."""
    folders = [path for path in ignored if os.path.basename(path) == _NAME]
    folders = [path for path in folders if os.path.isdir(os.path.dirname(f"{root}/{path}"))]
    for path in folders:
        # Through a link, a workspace's packages would be the checkout's.
        if os.path.islink(link := f"{root}/{path}") and not is_inside(link, root):
            os.unlink(link)
    missing = [path for path in folders if not os.path.lexists(f"{root}/{path}")]
    copy_missing(checkout, root, missing)
    for path in missing:
        _repoint_scripts(Path(root, path, ".bin"), checkout, root)


def _repoint_scripts(folder: Path, checkout: str, root: str) -> None:
    """pnpm writes scripts where npm makes links, and puts the checkout's path in them."""
    for script in folder.glob("*"):
        if script.is_file() and not script.is_symlink():
            text = script.read_bytes()
            if text.startswith(b"#!") and os.fsencode(f"{root}/") not in text:
                old, new = os.fsencode(f"{checkout}/"), os.fsencode(f"{root}/")
                script.write_bytes(text.replace(old, new))
