"""Having a model review context files, within a budget."""

from plait.app.calls import call_drivers
from plait.app.events import Listener
from plait.app.options import LegOptions
from plait.capabilities import capabilities_of
from plait.context.review import Batch, Outcome, discard, discard_old, review
from plait.engine import records as r
from plait.money import FREE, dollars, total
from plait.settings import load_settings


def review_batches(
    batches: list[Batch], options: LegOptions, listener: Listener, *, again: bool
) -> list[Outcome]:
    """It stops at the first call that gets no answer."""
    drivers, budget = call_drivers(listener, use_api_key=options.use_api_key), options.budget_usd
    if budget and batches and not capabilities_of(runtime := batches[0].runtime).reports_cost:
        listener.warn(f"{runtime} reports no cost, so the budget cannot count it")
    discard_old(batches)
    for batch in batches if again else ():
        discard(batch.folder)
    outcomes: list[Outcome] = []
    for batch in batches:
        spent = total(outcome.cost for outcome in outcomes).usd
        left = dollars(budget) - spent if budget else None
        if left is not None and left <= 0 and not batch.is_answered:
            ending = r.LegFinished("paused", f"the budget of ${budget:g} is spent")
            return [*outcomes, Outcome([], 0, FREE, ending)]
        limits = r.Limits(budget_usd=left, allows_extra_usage=load_settings().allow_extra_usage)
        outcomes.append(review(batch, limits, drivers))
        if outcomes[-1].ending:
            break
    return outcomes
