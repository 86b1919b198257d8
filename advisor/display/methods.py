"""A run in the words of a paper: its methods paragraph, and the TRIPOD+AI items that it can fill."""

from collections import Counter

from advisor.data.prices import NOT_CHOSEN
from advisor.display.advice import (
    baseline_advice,
    model_name,
    sample_line,
    sample_size_advice,
    site_advice,
    stability_advice,
    update_advice,
    with_interval,
)
from advisor.errors import listing
from advisor.results.run import RunResult, RunSection, Scored

_MEDIAN = (
    "Missing numbers were replaced by the training rows' median, with an indicator where they were common, and missing "
    "categories by the training rows' mean of each level."
)
_REGRESSION = (
    "Missing values were replaced by their regression on the patient's other columns, under a covariance fitted to the "
    "training rows by EM."
)
_SITES = (
    "Each site's held-out figures were pooled by random-effects meta-analysis, with Paule and Mandel's variance "
    "between sites and a 95% prediction interval for a new one."
)
_MEASURES = (
    "Calibration was assessed by observed over expected, the slope, and a restricted cubic spline curve with its "
    "integrated calibration index; the use of any risk by net benefit."
)
POOR_INPUT = (
    "A missing value, or a category that training did not have, is filled as in training, and a number far outside the "
    "training range is moved towards it. The prediction then carries a warning, unless such gaps occurred in training. "
    "Text in place of a number is refused, as is a column that as a whole cannot be the training one, such as after a "
    "change of unit."
)


def _missing(record: RunSection) -> str:
    imputing = sum(each.weight for each in record.recommended.members if each.imputation == "regression")
    tried = {each.imputation for each in record.candidates if each.status == "validated"}
    if len(tried) < 2:
        return _REGRESSION if imputing else _MEDIAN
    return (
        f"Two ways were compared within the validation. {_MEDIAN} Or: {_REGRESSION[0].lower()}{_REGRESSION[1:]} The "
        f"second has {imputing:.0%} of the final model's weight."
    )


def _design(result: RunResult) -> str:
    named = {each.role: each.name for each in result.columns}
    told = {
        "weight": "Rows were weighted by {} in fitting and in every measure of performance.",
        "entry": "Patients joined the risk sets at {}, to allow for delayed entry.",
    }
    return " ".join(text.replace("{}", named[role]) for role, text in told.items() if role in named)


def flow(record: Scored) -> str:
    if not record.flow:
        return ""
    rows, left_out = record.flow.rows, record.flow.left_out
    reasons = ", ".join(f"{count:,} that {why}" for why, count in left_out.items())
    used = f"Without {reasons}, {rows - sum(left_out.values()):,} were used." if reasons else "All were used."
    return f"The table had {rows:,} rows. {used}"


def _updating(record: RunSection) -> str:
    if not record.update:
        return ""
    return (
        f"The model was then updated on another cohort of {sample_line(record.sample)}, by fitting in turn "
        f"{'; '.join(each.change for each in record.update.steps)}. The least change that no other clearly beat in "
        f"{record.folds}-fold cross-validation was taken, and that choice was repeated in each bootstrap resample. "
        + " ".join(update_advice(record))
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
        _design(result),
        _search(result, record),
        _measurements(record),
        "" if record.update else _validation(record),
        "Imputation, scaling and any feature selection were learned within each training set.",
        f"The final model, refitted on all rows, was {model_name(record.recommended)}.",
        _updating(record) or _correction(record),
        f"{record.metric_label} was {with_interval(record.estimate)}.",
        *site_advice(record),
        *baseline_advice(record),
        f"The analysis used {_software(result)}.",
    ]
    return " ".join(filter(None, sentences))


def tripod_items(result: RunResult, record: RunSection) -> list[tuple[str, str, str]]:
    """Number, topic and text."""
    sample, gaps = record.sample, sum(each.missing > 0 for each in result.cohort.columns)
    left_out = [f"{each.name} ({each.type})" for each in result.columns if each.role == "ignored"]
    classes = listing((f"{label}: {size:,}" for label, size in sample.class_sizes.items()), 20)
    columns = list(dict.fromkeys(each.column for each in record.subgroups))
    own = record.model_extra or {}
    cut, happened = own.get("threshold"), "; ".join(f"{name} {text}" for name, text in record.observed.items())
    output = {"survival": "The risk of the event by each horizon", "regression": "The expected value"}.get(result.task)
    output = output or (f"A probability of '{own['positive']}'" if "positive" in own else "A probability of each class")
    scores = "; ".join(
        f"{each.column} {each.level}: {with_interval(each.estimate, '')}" for each in record.subgroups[:12]
    )
    stated = [
        name
        for name in ("recommended", "simplest", "linear", "points")
        if (each := getattr(record, name)) and (each.equation or each.items)
    ]
    items = [
        (
            "7",
            "Data preparation",
            f"Columns not used: {listing(left_out, 25) or 'none'}. Duplicate rows were kept together.",
        ),
        (
            "8a",
            "Outcome",
            f"{record.outcome}, as a {result.task} outcome."
            + f" Horizons: {listing(own.get('horizons', ()), 20)}." * ("horizons" in own),
        ),
        ("9a", "Predictors", f"{_predictors(result)}."),
        (
            "10",
            "Sample size",
            " ".join(
                [
                    f"{sample_line(sample)}.",
                    *sample_size_advice(record.screen) * (not record.update),
                    *stability_advice(record),
                ]
            ),
        ),
        (
            "11",
            "Missing data",
            f"{gaps} predictors had missing values. {_missing(record)} Rows with no outcome were left out.",
        ),
        ("12a", "Use of the data", f"{_validation(record)} {_design(result)}"),
        (
            "12b",
            "Handling of predictors",
            "Numbers were standardised and categories turned into indicators, within each training set.",
        ),
        ("12c", "Model building and internal validation", f"{_search(result, record)} {_correction(record)}"),
        ("12d", "Heterogeneity across clusters", _SITES * bool(record.sites)),
        (
            "12e",
            "Performance measures",
            f"{listing(record.metric_labels.values(), 10)}. {_MEASURES * ('calibration' in own)}",
        ),
        ("12f", "Model updating", _updating(record)),
        (
            "12g",
            "Predictions for evaluation",
            "Each patient was predicted by models that were fitted and blended without them.",
        ),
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
            output + (f", called from {cut['value']:.3g} ({cut['rule']})." if cut else "."),
        ),
        ("18f", "Code", f"{_software(result)}; spec.yaml in the run folder repeats the analysis."),
        ("20a", "Flow of participants", f"{flow(record)} Outcome: {happened}." if happened else flow(record)),
        ("20b", "Participants' characteristics", "See the table under 'Who was studied'."),
        (
            "21",
            "Participants and events",
            f"{sample_line(sample)}; {record.validation.rows_scored:,} rows were scored.",
        ),
        (
            "22",
            "Model specification",
            "The run folder holds the model." + f" Stated in full above: {listing(stated)}." * bool(stated),
        ),
        (
            "23a",
            "Model performance",
            " ".join([f"{record.metric_label} {with_interval(record.estimate)}.", *record.advice])
            + f" By subgroup: {scores}." * bool(scores),
        ),
        ("23b", "Heterogeneity in performance", " ".join(site_advice(record))),
        ("24", "Results of updating", " ".join(update_advice(record))),
        ("27a", "Poor or missing input", POOR_INPUT * bool(result.cohort.columns)),
    ]
    return [(number, topic, text) for number, topic, text in items if text]
