"""Runs on the synthetic phantoms, whose tables hold file paths."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from doubles import Log
from pytest import approx  # noqa: PT013
from samples import with_status

import advisor
from advisor.fitting.feature_extraction import Extracted
from advisor.plugin import Context, Reducer
from advisor.registry import installed
from advisor.spec.loading import load_spec
from advisor_plugins.families.spaces import with_features

SPECS = Path(__file__).parent.parent / "specs"


def phantom(name):
    path = installed().find("example", f"{name}_phantom").component.load()
    return pd.read_csv(path).assign(path=lambda frame: f"{path.parent}/" + frame["path"])


def spec(name, **keys):
    return load_spec(SPECS / f"{name}.yaml", **{"effort": "quick", "folds": 2, **keys})


def test_slices_are_judged_with_their_neighbours_and_pooled_by_patient(tmp_path):
    data = phantom("stroke").assign(age=lambda frame: frame["patient"].str[1:].astype(int) // 2 % 10 * 1.5)
    train, new = data[:180], data[180:]
    models, settings = ["logistic", "multiple_instance"], {"multiple_instance": {"steps": 60}}
    advisor.run(spec("stroke", models=models, features=["age"], settings=settings), train, out=tmp_path / "run")
    run = advisor.load(tmp_path / "run")
    assert {each["family"] for each in with_status(run, "validated")} == set(models)
    assert {column["name"]: column["role"] for column in run.result["columns"]}["slice"] == "slice"
    assert run.result["per_patient"]["estimate"]["value"] > 0.9
    assert len(pd.read_csv(tmp_path / "run/per_patient.csv")) == 30
    assert run.validate(new)["estimate"]["value"] > 0.95

    predicted = run.predict(new)
    assert run.predict(new.sample(frac=1, random_state=0)).sort_index()["p_1"].to_numpy() == approx(
        predicted["p_1"].to_numpy()
    )
    assert predicted["patient_p_1"].equals(predicted.groupby("patient")["p_1"].transform("max"))
    with pytest.warns(UserWarning, match="no neighbours"):
        run.predict(new[["path", "age"]])


@pytest.mark.parametrize(
    "name",
    ["histogram", "histogram_3d", "asymmetry", "asymmetry_3d", "time_domain", "covariance", "kinematics", "pinch"],
)
def test_an_extractor_names_each_of_its_features(name):
    reducer, random = installed().find("reducer", name).component, np.random.default_rng(0)
    landmarks = [f"{part}_{axis}" for part in ("thumb_tip", "index_tip", "wrist", "middle_mcp") for axis in "xy"]
    channels = landmarks if reducer.takes == "signal" else ["red", "green", "blue"]
    shape = {"image": (3, 20, 20), "volume": (3, 2, 20, 20), "signal": (120, 8)}[reducer.takes]
    extractor = reducer.build(
        {"channels": 4, "samples": 0}, Context("classification", 0, channels={reducer.takes: channels})
    )
    table = extractor.transform(random.random((2, *shape)), *[np.zeros(2)] * reducer.uses_neighbours)
    assert len(set(extractor.get_feature_names_out())) == table.shape[1]

    # A plugin's reader need not name its channels.
    unnamed = reducer.build(extractor.params, Context("classification", 0)).get_feature_names_out()
    assert len(Extracted(reducer).fit(table, None).names(unnamed)) == len(
        Extracted(reducer).fit(table, None).names(None)
    )


def test_the_screen_sizes_networks_before_anything_trains():
    result = advisor.screen(SPECS / "stroke.yaml")
    sizes = {(size["capacity"], size["status"]) for family in result["families"] for size in family["sizes"]}
    assert {(24 * 9, "kept"), (768 * 27, "removed by band")} <= sizes
    assert result["sample"]["design_effect"] == 3.5
    assert result["expected_seconds"] > 10


def test_a_sample_too_small_for_3d_steps_down_and_says_what_each_step_bought():
    keys = {"models": ["siamese"], "settings": {"siamese": {"steps": 4, "width": 4}}, "band": [0.01, 0.4]}
    run = advisor.run(spec("stroke", **keys), phantom("stroke")[:84])
    scopes = {each["scope"]: each.get("left_out_by") or "validated" for each in run.result["scopes"]}
    assert scopes == {"in 3D": "band", "in pseudo-3D": "band", "in 2D": "validated", "in Bayesian 2D": "validated"}
    assert "in 3D, its usual size is too large for this sample" in " ".join(str(run).split())
    law = installed().find("family", "siamese").component.gap_law
    for each in with_status(run, "validated"):
        assert each["predicted_gap"] == approx(law.scale * each["load"] ** law.exponent, rel=1e-4)


def test_a_bayesian_network_gives_both_kinds_of_uncertainty():
    data = phantom("sputum")
    run = advisor.run(
        spec("sputum", models=["bayesian_cnn"], reducers=["histogram"], settings={"bayesian_cnn": {"steps": 20}}), data
    )
    predicted = run.predict(data[:20])
    p = predicted[["p_0", "p_1"]].to_numpy()
    assert (predicted["epistemic"] > 0).all()
    assert (predicted["aleatoric"] + predicted["epistemic"]).to_numpy() == approx(-(p * np.log(p)).sum(axis=1))


def test_a_backbone_from_a_folder_or_none_at_all(tmp_path, monkeypatch):
    from transformers import Dinov2Config, Dinov2Model

    Dinov2Model(Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2)).save_pretrained(
        tmp_path / "tiny"
    )

    def run_with(model):
        keys = {
            "models": ["logistic"],
            "reducers": ["backbone", "histogram"],
            "settings": {"backbone": {"model": model, "side": 28}},
        }
        run = advisor.run(spec("sputum", **keys), phantom("sputum")[:80])
        return run, {each["reducers"][0]["name"] for each in with_status(run, "validated")}

    assert run_with(str(tmp_path / "tiny"))[1] == {"backbone", "histogram"}
    run, used = run_with(str(tmp_path / "absent"))
    assert used == {"histogram"}
    assert any("'backbone'" in warning and "neither on this machine" in warning for warning in run.result["warnings"])


def test_what_learns_nothing_runs_once_for_all_folds(register, tmp_path):
    log = Log(tmp_path)

    class Means:
        def transform(self, X):
            log.write(len(X))
            return X.mean(axis=(2, 3), dtype=float)

    effect = lambda params, profile: with_features(profile, 3)  # noqa: E731
    register(
        reducers=[
            Reducer(
                name="means",
                tasks=["classification"],
                takes="image",
                learns=False,
                build=lambda *_: Means(),
                effect=effect,
            )
        ]
    )
    advisor.run(spec("sputum", models=["logistic", "tree"], reducers=["means"], folds=5), phantom("sputum"))
    assert sum(log.read()) == 240


def test_one_recording_a_gesture_adapts_the_model():
    data = phantom("emg")
    train, new = data[:112], data[112:]
    run = advisor.run(
        spec("emg", models=["prototypical"], settings={"prototypical": {"episodes": 100, "relations": 32}}), train
    )
    assert run.result["adapted"]["accuracy"]["value"] > run.result["accuracy"]["value"]
    assert len({each["reducers"][0]["params"]["channels"] for each in with_status(run, "validated")}) == 3

    asked, support = new[new["session"] == 2], new[(new["session"] == 1) & (new["repetition"] == 1)]
    plain, adapted = (
        (run.predict(asked[["path", "subject"]], support=each)["prediction"] == asked["gesture"]).mean()
        for each in (None, support)
    )
    assert adapted > max(plain, 0.75)
    with pytest.warns(UserWarning, match="no rows for s8, s9"):
        partly = run.predict(asked, support=support[:4])
    assert partly["p_fist"][8:].equals(run.predict(asked)["p_fist"][8:])


def test_each_movement_gets_its_own_classifier():
    data = phantom("rehab")
    # With the labels of one movement swapped, only separate models can be right.
    data["correct"] ^= data["movement"] == "quick_pinch"
    run = advisor.run(spec("rehab", models=["logistic"], reducers=["pinch"]), data[:112])
    assert run.score(data[112:]) > 0.9
    with pytest.raises(advisor.DataError, match="row 1: 'wave' has no model"):
        run.predict(data[:1].assign(movement="wave"))
    with pytest.raises(advisor.InputError, match="no model that can adapt"):
        run.predict(data[:1], support=data[:1])


def test_volumes_can_be_classified():
    path = installed().find("example", "mri_phantom").component.load()
    data = pd.read_csv(path).assign(path=lambda frame: f"{path.parent}/" + frame["path"], y=np.arange(12) >= 6)
    keys = {"task": "classification", "inputs": {"path": "volume"}, "target": "y", "effort": "quick", "screen": False}
    keys |= {
        "models": ["logistic", "siamese", "multiple_instance"],
        "reducers": ["histogram_3d", "asymmetry_3d"],
        "folds": 2,
    }
    siamese = {"width": 2, "steps": 2, "mode": "3d", "sparse": False}
    run = advisor.run(keys | {"settings": {"siamese": siamese, "multiple_instance": {"steps": 2}}}, data)
    assert {each["reducers"][0]["name"] for each in with_status(run, "validated")} == {
        "histogram_3d",
        "asymmetry_3d",
        "midline_3d",
        "spots_3d",
    }
    assert len(run.predict(data)) == 12


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"siamse": {"width": 2}}, "Did you mean 'siamese'"),
        ({"siamese": {"with": 2}}, "Did you mean 'width'"),
        ({"siamese": {"width": "wide"}}, "must be like 2"),
    ],
)
def test_wrong_settings_are_spec_errors(settings, message):
    with pytest.raises(advisor.SpecError, match=message):
        advisor.check(spec("stroke", settings=settings))


@pytest.mark.parametrize("kind", ["ViT", "CLIP"])
def test_a_backbone_sees_what_its_own_processor_gives(tmp_path, kind):
    """Known fault 63."""
    import torch
    import transformers

    from advisor.plugin import Context
    from advisor_plugins.imaging.backbone import Backbone

    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    vision = sizes | {"image_size": 32, "patch_size": 8}
    settings = vision if kind == "ViT" else {"vision_config": vision, "text_config": sizes}
    model = getattr(transformers, f"{kind}Model")(getattr(transformers, f"{kind}Config")(**settings)).eval()
    processor = getattr(transformers, f"{kind}ImageProcessor")(do_resize=False, do_center_crop=False)
    model.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    pictures = np.random.default_rng(0).integers(256, size=(4, 3, 32, 32), dtype=np.uint8)
    with torch.no_grad():
        own = getattr(model, "vision_model", model)(**processor(list(pictures), return_tensors="pt")).last_hidden_state
    params, context = {"model": str(tmp_path), "side": 32, "normalisation": "own"}, Context("classification", 0)
    assert Backbone(params, context).transform(pictures / 255)[:, :16] == approx(own[:, 0].numpy(), abs=1e-4)
    assert Backbone(params | {"side": 48}, context).transform(pictures / 255).shape == (4, 32)


def test_dark_and_bright_strokes_are_told_apart():
    run = advisor.run(spec("stroke-types", models=["logistic"], baseline={"reducer": "histogram"}), jobs=1)
    truth, held_out = phantom("stroke_types")["stroke"], run.out_of_fold["prediction"]
    assert (truth == held_out).groupby(truth).mean().min() > 0.7
    alone = advisor.run(spec("stroke-types", models=["logistic"], reducers=["histogram"]), jobs=1)
    assert run.result["baseline"]["estimate"]["value"] == approx(alone.estimate["value"], abs=0.02)


def test_an_update_trains_on_from_the_stored_weights_only_if_that_is_better(tmp_path):
    data = phantom("emg")
    old = data["subject"].isin(data["subject"].unique()[::2])
    settings = {"prototypical": {"episodes": 100, "relations": 32}, "sensors": {"samples": 0}}
    run = advisor.run(spec("emg", models=["prototypical"], settings=settings, trials=3), data[old], jobs=1)
    scopes = run.result["scopes"]
    assert [each["scope"] for each in scopes][-1] == "on 8 sensors"
    assert "It stays within noise of its best on" in " ".join(repr(run).split())
    new = data[~old].assign(subject=lambda frame: [f"n{row // 2}" for row in range(len(frame))])
    names = sorted(set(data["gesture"]))
    other = new.assign(gesture=new["gesture"].map(dict(zip(names, names[1:] + names[:1], strict=True))))
    fitted_to = other["subject"].str[1:].astype(int) % 3 > 0
    run.update(other[fitted_to]).save(tmp_path / "updated")
    updated = advisor.load(tmp_path / "updated")
    assert [each["change"] for each in updated.result["update"]["steps"] if each["chosen"]] == ["the networks' weights"]
    assert updated.score(other[~fitted_to]) > run.score(other[~fitted_to]) + 0.3
    with pytest.raises(advisor.DataError, match="trained on with further patients"):
        updated.refit(data[old])
