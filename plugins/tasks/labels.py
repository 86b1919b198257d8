"""What the usual labels of an outcome mean."""

import re
from collections.abc import Collection

YES = frozenset(["1", "yes", "y", "true", "t", "positive", "pos", "+"])
NO = frozenset(["0", "no", "n", "false", "f", "negative", "neg", "-"])
DEAD = frozenset(["dead", "died", "death", "deceased", "event"])
LIVING = frozenset(["alive", "living", "censored", "no event"])
_AFFECTED = DEAD | set(
    """malignant cancer tumour tumor case cases ill sick disease diseased abnormal impaired present affected relapse
    relapsed recurrence recurrent progression progressed infected pathological pathologic expired fatal patient
    detected severe poor bad failure failed high""".split()  # noqa: SIM905
)
_UNAFFECTED = LIVING | set(
    """benign control controls well healthy normal absent unaffected remission survived survivor none undetected
    stable mild good success low""".split()  # noqa: SIM905
)
_INITIALS = {("b", "m"): "m", ("-1", "1"): "1"}


def usual_positive(keys: Collection[str]) -> str | None:
    """Which of two label keys a clinician would call positive, such as `malignant`; None if that is not obvious."""
    first, second = sorted(keys)
    for one, other in ((first, second), (second, first)):
        if one in YES | _AFFECTED and other in NO | _UNAFFECTED:
            return one
        if one not in _UNAFFECTED and re.fullmatch(rf"(no|not|non|without)[\W_]*{re.escape(one)}", other):
            return one
    for one, other in ((first, second), (second, first)):
        if other in ("benign", "control", "controls", "healthy", "normal", "none") and one not in NO | _UNAFFECTED:
            return one
    return _INITIALS.get((first, second))
