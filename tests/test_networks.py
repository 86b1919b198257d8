"""The image and signal methods, against values worked from the papers."""

import numpy as np
import pytest
import torch
from pytest import approx  # noqa: PT013
from scipy import ndimage

from advisor.plugin import Context
from advisor_plugins.common import uncertainty
from advisor_plugins.imaging import cnn, midline, siamese
from advisor_plugins.networks import variational
from advisor_plugins.signals import features, mirroring, pinch, prototypical

torch.set_num_threads(1)


def test_the_state_machine_counts_repetitions():
    assert pinch.repetitions(np.array([0.8, 0.5, 0.2, 0.3, 0.2, 0.7, 0.4, 0.7, 0.1, 0.9])) == [
        slice(0, 6),
        slice(7, 10),
    ]


def test_aperture_ignores_scale_and_rotation():
    random, channels = np.random.default_rng(0), [f"{name}_{axis}" for name in pinch.LANDMARKS for axis in "xyz"]
    points, rotation = random.normal(size=(20, 4, 3)), np.linalg.qr(random.normal(size=(3, 3)))[0]
    moved = 3 * points @ rotation + 7
    assert pinch.aperture(moved.reshape(20, -1), channels) == approx(pinch.aperture(points.reshape(20, -1), channels))


def test_time_domain_features():
    assert features.time_domain(np.array([1.0, -2, 3, -4])) == approx([2.5, 2.73861, 15, 3, 2], abs=5e-6)


def test_mirrored_features_are_those_of_the_mirrored_ring():
    random = np.random.default_rng(0)
    recording = random.normal(size=(300, 8)) @ random.normal(size=(8, 8))
    turned = features.ring_features(recording[:, (3 - np.arange(8)) % 8])
    assert mirroring.mirrored(features.ring_features(recording), 3) == approx(turned)


def test_who_wore_the_ring_mirrored_is_found_and_nobody_is_invented():
    random, (person, y) = np.random.default_rng(0), np.indices((10, 3)).reshape(2, -1)
    X = random.normal(size=(3, 8, 17))[y] + 0.7 * random.normal(size=(30, 8, 17))
    assert mirroring.find_mirroring(X, y, person) is None
    other_arm = np.isin(person, [2, 7])
    X[other_arm] = mirroring.mirrored(X[other_arm], 5)
    found = mirroring.find_mirroring(X, y, person)
    assert (found.axis, found.rows.tolist()) == (5, other_arm.tolist())
    assert mirroring.find_mirroring(X, y, np.arange(30)) is None


@pytest.mark.parametrize("sampling", ["activations", "weights"])
def test_either_sampling_gives_an_output_the_mean_and_variance_of_its_weights(sampling):
    torch.manual_seed(0)
    layer = variational.Gaussian(torch.nn.Linear(2, 20000, bias=False), "normal", sampling)
    layer.layer.weight.data[:], layer.rho.data[:] = 1, 0
    outputs = layer(torch.tensor([[3.0, 4]])).detach()
    assert (outputs.mean().item(), outputs.std().item()) == approx((7, 5 * np.log(2)), rel=0.02)


def test_prototypes():
    logits = prototypical.class_logits(torch.tensor([[0.5, 0]]), torch.tensor([[0.0, 0], [2, 0]]))
    assert logits.softmax(1)[0].tolist() == approx([0.88080, 0.11920], abs=5e-6)


@pytest.mark.parametrize("shape", [(2, 1, 16, 16), (2, 1, 3, 16, 16)])
def test_the_siamese_network_sees_only_asymmetry(shape):
    torch.manual_seed(0)
    network, x = siamese.SymmetryNet(1, 2, 2, 1, 2, in_3d=len(shape) == 5).eval(), torch.rand(shape)
    assert not network.merged(x + x.flip(-1)).any()
    assert network.merged(x).any()
    assert torch.allclose(network(x), network(x.flip(-1)), atol=1e-6)


def test_the_full_size_modules_hold_the_published_parameters():
    network = siamese.SymmetryNet(1, 64, 4, 2, 2, in_3d=False)
    assert sum(each.numel() for part in (network.shared, network.joint) for each in part.parameters()) == 1_165_824


def test_divergences():
    assert variational.sparse_kl(torch.tensor([0.0, 3])).tolist() == approx([0.431239, 0.025420], abs=1e-6)
    assert variational.normal_kl(torch.tensor(1.0), torch.tensor(0.5)).item() == approx(0.81815, abs=5e-6)
    torch.manual_seed(0)
    far_from_the_spike = variational.mixture_kl(torch.full((20000,), 2.0), torch.full((20000,), 0.2)).mean().item()
    assert far_from_the_spike == approx(
        variational.normal_kl(torch.tensor(2.0), torch.tensor(0.2)).item() + np.log(2), abs=0.03
    )


def test_sparse_dropout_prunes_weights_that_are_mostly_noise():
    layer = variational.Gaussian(torch.nn.Linear(2, 1, bias=False), "sparse").eval()
    layer.layer.weight.data = torch.tensor([[1.0, 1e-4]])
    assert layer(torch.tensor([[1.0, 1000]])).item() == 1


def test_the_two_kinds_of_uncertainty():
    draws = np.array([[0.9, 0.1], [0.5, 0.5]])
    assert uncertainty.entropy(draws.mean(axis=0)) == approx(0.61086, abs=5e-6)
    assert uncertainty.split_entropy(draws) == approx({"aleatoric": 0.50912, "epistemic": 0.10175}, abs=5e-6)


def test_a_tilted_head_is_turned_upright():
    down, across = np.mgrid[:128, :128] - 63.5
    head = 0.5 * (np.hypot(down / 50, across / 35) < 1) + 0.3 * (np.hypot(down + 20, np.abs(across) - 12) < 6)
    (aligned,) = midline.align(ndimage.shift(ndimage.rotate(head, 18, reshape=False, order=1), (4, -7), order=1)[None])
    assert np.abs(aligned - aligned[:, ::-1]).mean() < 0.01


SIAMESE = [
    (siamese.Siamese, {"mode": m, "width": 2, "sparse": s}, (2, d, 16, 16))
    for m, s, d in (("2d", True, 3), ("2d", False, 4), ("pseudo3d", False, 3), ("3d", False, 3))
]
CNNS = [
    (model, {"filters": 8, "prior": prior, "turns": True}, (3, 16, 16))
    for model, prior in ((cnn.Cnn, None), (cnn.BayesianCnn, "normal"), (cnn.HybridCnn, "spike_and_slab"))
]


@pytest.mark.parametrize(("model", "params", "shape"), SIAMESE + CNNS)
def test_a_network_learns_a_bright_spot_and_survives_saving(model, params, shape):
    random, y = np.random.default_rng(0), np.arange(2000) % 2
    X = random.normal(0, 0.2, (2000, *shape))
    X[y == 1, ..., 6:10, 2:5] += 1
    params, context = params | {"steps": 60}, Context("classification", 0)
    fitted, loaded = model(params, context).fit(X[40:], y[40:], np.arange(1960)), model(params, context)
    loaded.set_state(fitted.get_state())
    p = fitted.predict_proba(X[:40])
    assert p[y[:40] == 1, 1].mean() > p[y[:40] == 0, 1].mean() + 0.3
    assert loaded.predict_proba(X[5:9]) == approx(p[5:9], abs=1e-5)
    if issubclass(model, cnn.Cnn):
        assert (fitted.predict_extra(X[:40])["epistemic"].max() > 0) == (model is not cnn.Cnn)
