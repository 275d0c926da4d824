"""The files that ship with Plait."""

from pathlib import Path

RESOURCES = Path(__file__).with_name("resources")


def resource_files(folder: str) -> dict[str, bytes]:
    """Each file's content, by its path within the folder."""
    root = RESOURCES / folder
    paths = (path for path in sorted(root.rglob("*")) if "__pycache__" not in path.parts)
    return {str(path.relative_to(root)): path.read_bytes() for path in paths if path.is_file()}
