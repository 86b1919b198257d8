"""Whether the guards cry wolf: real tables with no known fault go through `run`, `predict` and `validate`."""

import warnings
from functools import partial
from pathlib import Path

from benchmarks.harness import compute_all
from benchmarks.tables import C, R, S, Source

_TRANSPLANT = {0: "censored", 1: "competing", 2: "event"}
_OTHER_DEATH = {1: "event", 2: "censored", 3: "competing"}
# Each keeps its identifiers and oddities. Only columns that restate the outcome or follow from it are dropped.
TABLES = (
    (Source("pima", "MASS/Pima.te", C, 230, "type"), {}),
    (Source("birthwt", "MASS/birthwt", C, 130, "low", "bwt"), {}),
    (Source("icu", "Stat2Data/ICU", C, 140, "Survive"), {}),
    (Source("infertility", "datasets/infert", C, 170, "case", "stratum pooled.stratum"), {}),
    (Source("iris", "datasets/iris", C, 100, "Species"), {}),
    (Source("penguins", "palmerpenguins/penguins", C, 230, "sex"), {}),
    (Source("volunteers", "carData/Cowles", C, 1000, "volunteer"), {}),
    (Source("kyphosis", "rpart/kyphosis", C, 58, "Kyphosis"), {}),
    (Source("default", "ISLR/Default", C, 1500, "default"), {}),
    (Source("glass", "MASS/fgl", C, 150, "type"), {}),
    (Source("urine", "boot/urine", C, 55, "r"), {}),
    (Source("nodal", "boot/nodal", C, 40, "r"), {}),
    (Source("womens_work", "carData/Mroz", C, 500, "lfp", "lwg"), {}),
    (Source("athletes", "DAAG/ais", R, 140, "hg"), {}),
    (Source("ozone", "datasets/airquality", R, 80, "Ozone"), {}),
    (Source("cats", "MASS/cats", R, 100, "Hwt"), {}),
    (Source("salaries", "carData/Salaries", R, 270, "salary"), {}),
    (Source("hitters", "ISLR/Hitters", R, 180, "Salary"), {}),
    (Source("gestation", "mosaicData/Gestation", R, 800, "wt"), {}),
    (Source("help_trial", "mosaicData/HELPrct", R, 310, "cesd"), {}),
    (Source("body_size", "openintro/bdims", R, 350, "wgt"), {}),
    (Source("blood_pressure", "Stat2Data/Blood1", R, 350, "SystolicBP"), {}),
    (Source("lung", "survival/cancer", S, 160, "time"), {"event": "status", "positive": 2}),
    (Source("veteran", "survival/veteran", S, 95, "time"), {"event": "status"}),
    (Source("pbc", "survival/pbc", S, 290, "time"), {"event": "status", "events": _TRANSPLANT}),
    (Source("melanoma", "MASS/Melanoma", S, 145, "time"), {"event": "status", "events": _OTHER_DEATH}),
    (Source("retinopathy", "survival/retinopathy", S, 280, "futime"), {"event": "status"}),
    (Source("myeloid", "survival/myeloid", S, 450, "futime", "txtime crtime rltime"), {"event": "death"}),
    (Source("larynx", "KMsurv/larynx", S, 65, "time"), {"event": "delta"}),
    (Source("nafld", "survival/nafld1", S, 2000, "futime"), {"event": "status"}),
)  # fmt: skip


def _messages(source: Source, keys: dict) -> dict:
    import advisor

    frame = source.load().sample(frac=1, random_state=0)
    spec = {"task": source.task, "time" if source.task == S else "target": source.target, "effort": "quick", **keys}
    train, test, refusal, flagged = frame[: source.rows], frame[source.rows :][:4000], None, 0
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", advisor.AdvisorWarning)
        try:
            run = advisor.run(spec, train, jobs=1)
            flagged = int((run.predict(test)["warning"] != "").sum())
            run.validate(test)
        except advisor.InputError as error:
            refusal = str(error)
    notes = list(dict.fromkeys(str(each.message) for each in caught if each.category is advisor.AdvisorWarning))
    return {"table": source.name, "refusal": refusal, "warnings": notes, "rows": len(test), "flagged": flagged}


def false_alarms(work: Path) -> str:
    """Every refusal and warning, for a reader to judge."""
    found = compute_all(work / "guards", {source.name: partial(_messages, source, keys) for source, keys in TABLES})
    refused = [f"- {each['table']} is refused: {each['refusal']}" for each in found if each["refusal"]]
    warned = [f"- {each['table']}: {note}" for each in found for note in each["warnings"]]
    flagged, rows = (sum(each[key] for each in found) for key in ("flagged", "rows"))
    summary = (
        f"{len(found)} tables, {len(refused)} refused, {len(warned)} warnings; {flagged} of {rows} new rows flagged."
    )
    return "\n".join([summary, *refused, *warned])
