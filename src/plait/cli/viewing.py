"""The web view that a leg opens when it runs on a terminal."""

from plait.cli.output import err
from plait.errors import PlaitError


def open_view(run_id: str) -> None:
    from plait.web.companion import start_beside

    try:
        err(f"Live view: {start_beside(run_id)}")
    except (PlaitError, OSError) as error:
        err(f"warning: there is no web view for this run: {error}")
