"""The rule language, and how rules reach a run."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import cohort, quick

import advisor
from advisor.data.expressions import Expression, ExpressionError
from advisor.data.rules import fired_columns, with_derived
from advisor.data.table import read_table
from advisor.spec.model import Rule

NAN = np.nan
TABLE = read_table(pd.DataFrame({"psa": [4, 25, NAN], "class": ["T1", "t3A", ""], "PSA free": [1.0, 0, 2]}))


def value(text):
    return Expression(text)(lambda name: TABLE.require([name])[0], len(TABLE))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("psa > 10", [0, 1, NAN]),
        ("4 <= PSA < 20", [1, 0, NAN]),
        ("psa > 10 OR `PSA free` = 2", [0, 1, 1]),
        ("psa > 10 and `PSA free` == 0", [0, 1, 0]),
        ("not class = 'T3a'", [1, 0, NAN]),
        ("class not in ['T1', \"T2\"]", [0, 1, NAN]),
        ("psa / `PSA free`", [4, NAN, NAN]),
        ("-2^2 + max(psa, 5) * sqrt(4)", [6, 46, NAN]),
        ("missing(psa) + missing(class)", [0, 0, 2]),
        ("9**9**9**9", [NAN] * 3),
    ],
)
def test_expressions(text, expected):
    np.testing.assert_array_equal(value(text), expected)


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').system('x')",
        "psa.real()",
        "[psa for psa in psa]",
        "lambda: 1",
        "psa if 1 else 2",
        "psa[0]",
        "psa >",
        "",
        "'T1' + 1",
        "(" * 400 + "1" + ")" * 400,
        "-" * 900 + "1",
        "1+" * 400 + "1",
        "psa(1)",
        "1 // 2",
        "psa in 3",
    ],
)
def test_nothing_else_is_accepted(text):
    with pytest.raises(ExpressionError):
        Expression(text)


WORDS = [
    "psa",
    "class",
    "`PSA free`",
    "1",
    "0.5",
    "1e999",
    "'T1'",
    "and",
    "or",
    "not",
    "in",
    "ln",
    "min",
    "missing",
    *"()[],+-*/^<>=`'\\\0é",
]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(WORDS), max_size=8).map(" ".join) | st.text(max_size=20))
def test_any_text_gives_numbers_or_a_clear_error(text):
    with suppress(ExpressionError, advisor.DataError):
        assert value(text).shape == (3,)


def test_the_first_rule_of_a_name_that_holds_gives_the_value():
    rules = [
        Rule(**{"name": "grade", "if": "psa > 20", "then": "2", "flag": "refer"}),
        Rule(**{"name": "grade", "if": "psa > 2", "then": "1", "else": "0"}),
        Rule(name="twice", then="2 * grade"),
    ]
    np.testing.assert_array_equal(with_derived(TABLE, rules).columns["twice"].values, [2, 4, NAN])
    assert list(fired_columns(TABLE, rules)[0]["flags"]) == ["", "refer", ""]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("{name: a, then: ages + 1}", r"line 5: rules\[2\]: the data have no column 'ages'. Did you mean 'age'"),
        ("{name: a, then: age +}", r"line 5: rules\[2\]: rule 'a' cannot be read"),
        ("{name: age, then: 1}", "already have a column 'age'"),
        ("{name: a, if: y = 'ill', then: 1}", "part of the outcome"),
        ("{name: a, if: age > 3}", "needs `then:`"),
        ("{name: a, thn: 1}", "Did you mean 'then'"),
    ],
)
def test_a_bad_rule_is_named(tmp_path, rule, message):
    (tmp_path / "spec.yaml").write_text(f"task: classification\ntarget: y\nrules:\n- {{name: b, then: 1}}\n- {rule}")
    with pytest.raises(advisor.SpecError, match=message):
        advisor.check(tmp_path / "spec.yaml", cohort("classification", 40))


def test_rules_shrink_the_inputs_and_travel_with_the_model(tmp_path):
    rules = [
        {"name": "burden", "then": "age / 10 + (stage = 'III')"},
        {"name": "low", "if": "albumin < 3.8", "flag": "=diet"},
    ]
    data = cohort("regression", 80)
    advisor.run(quick("regression", features=[], rules=rules), data, out=tmp_path / "run")
    run = advisor.load(tmp_path / "run")
    assert run.estimate["value"] > 0.6
    assert list(run.predict(data)["flags"] == "=diet") == list(data["albumin"] < 3.8)
    with pytest.warns(UserWarning, match="Rule 'low' was not checked"):
        assert run.predict(data[["age", "stage"]])["prediction"].equals(run.predict(data)["prediction"])
    assert set(run.explain(data, 1)["contributions"]) == {"age", "stage"}
    assert advisor.check(tmp_path / "run/spec.yaml", data)["warnings"] == []
