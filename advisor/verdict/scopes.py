"""What a family scored in each of its scopes, such as in 2D and in 3D, or on two sensors and on eight."""

import numpy as np

from advisor.results.run import Scope
from advisor.screening.adaptations import at_usual_size, by_scope
from advisor.screening.screen import Screen
from advisor.search.validation import Validated
from advisor.verdict.comparisons import best_of
from advisor.verdict.selection import within_noise
from advisor.verdict.verdict import Verdict


def compare_scopes(screen: Screen, validated: list[Validated], verdict: Verdict) -> list[Scope]:
    """For each family that has several and was validated in any, from the narrowest."""
    correction, records = verdict.correction, []

    def losses(each: Validated) -> np.ndarray:
        return np.bincount(correction.resamples.unit_of, correction.task.scorer.losses(correction.y, each.predictions))

    for screened in screen.families:
        scopes = by_scope(screened, screen.rules)
        members = [{candidate for _, candidate in own} for own in scopes]
        pools = [[each for each in validated if each.candidate in own] for own in members]
        if len(scopes) < 2 or not any(pools):
            continue
        bests = [best_of(pool, verdict) if pool else None for pool in pools]
        lowest = min((losses(each[0]) for each in bests if each), key=np.sum)
        for (size, usual), best in zip(at_usual_size(screened, scopes), bests, strict=True):
            about = {"family": screened.family.name, "scope": f"{size.preposition} {size.scope}"}
            if best:
                behind = losses(best[0]) - lowest
                is_near = bool(within_noise(behind.sum(), behind @ behind, np.array(len(behind)), z=1.0))
                records.append(Scope(**about, estimate=best[1].estimate, within_noise=is_near))
            else:
                records.append(Scope(**about, left_out_by=screened.removed.get(usual, ("search",))[0]))
    return records
