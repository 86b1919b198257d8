"""Whether rows that lack a time or an event code can be left out without biasing the risk."""

import numpy as np

from advisor.plugin import Array, Cells, Json

_ALPHA, _LEAST_CHANGE, _LEAST_RELATIVE_CHANGE, _LEAST_SHARE = 0.01, 0.02, 0.1, 0.05


def selective_gaps(time: Cells, event: Cells, known: Array, meanings: Json) -> str | None:
    """How the rows with half an outcome differ from those with a whole one, if by enough to change the result."""
    from scipy.stats import fisher_exact, mannwhitneyu

    happened, untimed = np.isin(event.keys(), meanings["event"]), time.blank() & ~event.blank()
    if untimed.any():
        kept, everyone = happened[known].mean(), happened[known | untimed].mean()
        counts = [[happened[rows].sum(), (~happened[rows]).sum()] for rows in (known, untimed)]
        matters = abs(kept - everyone) >= min(_LEAST_CHANGE, _LEAST_RELATIVE_CHANGE * everyone)
        if matters and fisher_exact(counts).pvalue < _ALPHA:
            return (
                f"{untimed.sum()} rows have no '{time.name}', and {happened[untimed].mean():.0%} of them had the "
                f"event, against {kept:.0%} of the others, so leaving them out would bias every risk. Fill in the "
                "time of the event or, for those without one, of the last contact."
            )
    uncoded, times = ~known & ~time.blank(), time.readable_numbers()
    if uncoded.sum() >= max(3, _LEAST_SHARE * len(known)):
        nobody_censored = not np.isin(event.keys()[known], meanings["censored"]).any()
        if nobody_censored or mannwhitneyu(times[known], times[uncoded]).pvalue < _ALPHA / 10:
            how = "no row is marked as censored" if nobody_censored else "their times differ from the others'"
            return (
                f"{uncoded.sum()} rows have a time and no '{event.name}', and {how}, so leaving them out would bias "
                "every risk. If a blank means that no event happened, fill that in."
            )
    return None
