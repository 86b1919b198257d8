"""What must not change the advice, and what no spec may do."""

from contextlib import suppress
from functools import cache

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from samples import TASKS, cohort, quick

import advisor
from advisor.spec.loading import load_spec
from advisor.spec.model import Spec

FEATURES = ["age", "marker", "albumin", "stage"]


def sample(task):
    if task == "three classes":
        return cohort("regression", 60).assign(
            y=lambda frame: pd.qcut(frame["y"], 3, ["ill", "fair", "well"]).astype(str)
        )
    return cohort(task, 60)


def advice(task, data):
    kind = task if task in TASKS else "classification"
    result = advisor.run(
        quick(kind, models=["lasso", "kernel", "extra_trees", "network"], folds=3), data, jobs=1
    ).result
    members = [(each["family"], each["params"], each["weight"]) for each in result["recommended"]["members"]]
    return (
        members,
        result["simplest"]["members"][0]["params"],
        result["better_than_chance"],
        pytest.approx(result["estimate"], abs=1e-3),  # the solvers' tolerance can reorder one pair of rows
    )


@cache
def usual(task):
    return advice(task, sample(task))


@pytest.mark.parametrize("task", [*TASKS, "three classes"])
@settings(max_examples=4, phases=[Phase.generate])  # shrinking would train hundreds of models
@given(
    order=st.permutations(range(5)),
    names=st.lists(
        st.text("abcxyzÜé _", min_size=4, max_size=8).map(lambda name: f"v{name}v"),
        min_size=4,
        max_size=4,
        unique_by=str.casefold,
    ),
    units=st.lists(st.sampled_from([1e-3, 0.4536, 12.0, 1e4]), min_size=4, max_size=4),
    labels=st.permutations(["A", "b2", "yes"]),
)
def test_names_order_units_and_labels_do_not_change_the_advice(task, order, names, units, labels):
    data = sample(task)
    data[FEATURES[:3]] = data[FEATURES[:3]] * units[:3] + 32
    if task in ("regression", "survival"):
        data["y" if task == "regression" else "time"] *= units[3]
    else:
        data["y"] = data["y"].map(dict(zip(["ill", "fair", "well"], labels, strict=True)))
    data = data[[*data.columns[5:], *data.columns[list(order)]]].rename(columns=dict(zip(FEATURES, names, strict=True)))
    *found, estimate = advice(task, data)
    assert (*found, estimate.expected) == usual(task)


WORDS = [
    "y",
    "age",
    "stage",
    "record",
    "0",
    "-1",
    "2",
    "1e400",
    "0.5",
    "true",
    "none",
    "",
    "logistic",
    "pca",
    "event",
    "split",
    "score",
    "name",
    "then",
    "if",
    "df",
    "\0",
]
VALUES = st.recursive(
    st.sampled_from(WORDS) | st.none(),
    lambda own: st.lists(own, max_size=3) | st.dictionaries(st.sampled_from(WORDS), own, max_size=2),
    max_leaves=5,
)
DATA = cohort("classification", 30)


@settings(max_examples=500)
@given(st.dictionaries(st.sampled_from(list(Spec.model_fields)), VALUES, min_size=1, max_size=2))
def test_any_values_give_a_result_or_a_clear_error(keys):
    with suppress(advisor.InputError):
        assert advisor.check(quick() | keys, DATA)["format"] == 1


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*b"-:[]{}&*!?|>#,'\"% \n\t", 0, 255, *b"task: y\n"]), max_size=30).map(bytes))
def test_any_bytes_give_a_spec_or_a_clear_error(tmp_path_factory, content):
    (path := tmp_path_factory.getbasetemp() / "fuzzed.yaml").write_bytes(b"task: regression\n" + content)
    with suppress(advisor.SpecError):
        assert load_spec(path).task


def test_an_alias_a_byte_order_mark_and_windows_line_ends_are_fine(tmp_path):
    text = yaml.safe_dump(quick()) + "features: &own [age, stage]\nsubgroups: *own\n"
    (tmp_path / "spec.yaml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert np.array_equal(load_spec(tmp_path / "spec.yaml").subgroups, ["age", "stage"])
