"""Running a trial of a skill."""

from plait.app.events import Listener
from plait.app.execute import open_new, run_to_end
from plait.app.options import LegOptions
from plait.app.results import Result
from plait.settings import load_settings
from plait.trials.building import prepare_run
from plait.trials.trial import Trial


def start_trial(trial: Trial, options: LegOptions, listener: Listener) -> Result:
    settings = load_settings()
    opened = open_new(prepare_run(trial, options.remembered()), settings, wait=options.waiting)
    return run_to_end(opened, settings, listener, detach=options.detach)
