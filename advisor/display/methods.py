"""A run in the words of a paper: its methods paragraph, and the TRIPOD+AI items that it can fill."""

from collections import Counter

from advisor.data.prices import NOT_CHOSEN
from advisor.display.advice import (
    baseline_advice,
    model_name,
    sample_line,
    sample_size_advice,
    stability_advice,
    with_interval,
)
from advisor.errors import listing
from advisor.results.run import RunResult, RunSection

_MISSING = (
    "Missing numbers were replaced by the training rows' median, with an indicator where they were common, and missing "
    "categories by the training rows' mean of each level."
)


def _validation(record: RunSection) -> str:
    folds, repeats = record.folds, record.repeats
    design = {
        "cross-validation": f"stratified {folds}-fold cross-validation" + f", repeated {repeats} times" * (repeats > 1),
        "time": f"temporal validation, with {folds} later blocks of patients each predicted from all earlier ones "
        "as they stood at that time",
        "site": f"leaving out whole sites in turn ({folds} folds)",
        "split": "one stratified split into training, validation and test patients",
    }[record.validation.design]
    return f"Candidates were assessed by {design}, with all of a patient's rows on one side of every split."


def _correction(record: RunSection) -> str:
    if record.validation.design == "split":
        return (
            f"All choices were made on the validation patients, and performance was measured once on the "
            f"{record.validation.rows_scored:,} test rows, with a bootstrap 95% interval."
        )
    return (
        "Performance was corrected for selection by the bootstrap bias correction of Tsamardinos et al. (2018), which "
        "repeated every choice in each resample of patients"
        + ", and for the folds' smaller training sets by a learning curve fitted to other data sets"
        * bool(record.growth)
        + ". The 95% interval is from the bootstrap's standard error, enlarged for the dependence between folds."
    )


def _search(result: RunResult, record: RunSection) -> str:
    fates, families = Counter(each.status for each in record.candidates), record.screen.families
    screened = f"a capacity screen that used only counts of the outcome removed {fates['screened']:,}, and "
    search = "" if record.proposals == 0 else f" in a search ({result.engine})"
    return (
        f"Of {fates.total():,} settings of {listing((each.family for each in families), 20)}, "
        f"{screened * record.screen.enabled}{fates['validated']} were validated{search}."
    )


def _measurements(record: RunSection) -> str:
    if not (chosen := next((each for each in record.cost_front if each.recommended), None)):
        return ""
    return (
        f"The model's {len(chosen.features)} measurements were chosen by NSGA-II, under a limit on their number or "
        "cost; that search was repeated within each training set."
    )


def _predictors(result: RunResult) -> str:
    names = [each.name for each in result.columns if each.role in ("feature", "inputs") or each.type == NOT_CHOSEN]
    return f"{len(names):,} candidate predictor{'s' * (len(names) != 1)} ({listing(names, 25)})"


def _software(result: RunResult) -> str:
    return f"pac-advisor {result.versions['pac-advisor']}, seed {result.seed}"


def paragraph(result: RunResult, record: RunSection) -> str:
    sentences = [
        "These data are synthetic." * result.synthetic,
        f"A {result.task} model for {record.outcome} was developed on {sample_line(record.screen.sample)}, "
        f"from {_predictors(result)}.",
        _search(result, record),
        _measurements(record),
        _validation(record),
        "Imputation, scaling and any feature selection were learned within each training set.",
        f"The final model, refitted on all rows, was {model_name(record.recommended.members)}.",
        _correction(record),
        f"{record.metric_label} was {with_interval(record.estimate)}.",
        *baseline_advice(record),
        f"The analysis used {_software(result)}.",
    ]
    return " ".join(filter(None, sentences))


def tripod_items(result: RunResult, record: RunSection) -> list[tuple[str, str, str]]:
    """Number, topic and text."""
    sample, gaps = record.screen.sample, sum(each.missing > 0 for each in result.cohort.columns)
    left_out = [f"{each.name} ({each.type})" for each in result.columns if each.role == "ignored"]
    classes = listing((f"{label}: {size:,}" for label, size in sample.class_sizes.items()), 20)
    columns = list(dict.fromkeys(each.column for each in record.subgroups))
    own = record.model_extra or {}
    cut = own.get("threshold")
    items = [
        (
            "7",
            "Data preparation",
            f"Columns not used: {listing(left_out, 25) or 'none'}. Duplicate rows were kept together.",
        ),
        ("8a", "Outcome", f"{record.outcome}, as a {result.task} outcome."),
        ("9a", "Predictors", f"{_predictors(result)}."),
        (
            "10",
            "Sample size",
            " ".join([f"{sample_line(sample)}.", *sample_size_advice(record.screen), *stability_advice(record)]),
        ),
        ("11", "Missing data", f"{gaps} predictors had missing values. {_MISSING} Rows with no outcome were left out."),
        ("12a", "Use of the data", _validation(record)),
        (
            "12b",
            "Handling of predictors",
            "Numbers were standardised and categories turned into indicators, within each training set.",
        ),
        ("12c", "Model building and internal validation", f"{_search(result, record)} {_correction(record)}"),
        ("12e", "Performance measures", f"{listing(record.metrics, 10)}, and the pictures above."),
        (
            "13",
            "Class imbalance",
            classes and f"No row was resampled or reweighted to change the predicted risks. {classes}.",
        ),
        (
            "14",
            "Fairness",
            f"Performance was assessed by {listing(columns, 20)}." if columns else "No subgroup was assessed.",
        ),
        (
            "15",
            "Model output",
            cut and f"A probability of '{own['positive']}', called from {cut['value']:.3g} ({cut['rule']}).",
        ),
        ("18f", "Code", f"{_software(result)}; spec.yaml in the run folder repeats the analysis."),
        ("20b", "Participants' characteristics", "See the cohort table."),
        (
            "21",
            "Participants and events",
            f"{sample_line(sample)}; {record.validation.rows_scored:,} rows were scored.",
        ),
        (
            "22",
            "Model specification",
            "The run folder holds the model." + " The linear one is stated in full above." * bool(record.linear),
        ),
        (
            "23a",
            "Model performance",
            " ".join([f"{record.metric_label} {with_interval(record.estimate)}.", *record.advice]),
        ),
    ]
    return [(number, topic, text) for number, topic, text in items if text]
