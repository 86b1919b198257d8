"""An outcome's fitted models as a JSON description and named arrays."""

from dataclasses import asdict

from advisor.data.dataset import Dataset
from advisor.fitting.jobs import ALL_ROWS, NOTES, Workload, plugin_versions
from advisor.fitting.saving import nested
from advisor.plugin import Arrays, Json
from advisor.screening.candidates import Candidate
from advisor.verdict.verdict import Choice


def freeze_outcome(
    workload: Workload, dataset: Dataset, choices: dict[str, Choice], pooling: Json
) -> tuple[Json, Arrays]:
    """An outcome's part of `model.json`, and its arrays. `dataset` has only the features that the run keeps."""
    fitted = {(c, ALL_ROWS): choice.fitted[c] for choice in choices.values() for c in choice.weights}
    fitted |= {(c, h.split): own for each in choices.values() for h in each.halves for c, own in h.fitted.items()}
    imputes = any(candidate.recipe.imputed for candidate, _ in fitted)
    arrays = nested("encoder", (dataset.imputing_encoder if imputes else dataset.encoder).state)
    for number, own in enumerate(fitted.values()):
        arrays |= nested(number, {name: array for name, array in own.items() if name != NOTES})

    def member(candidate: Candidate, split: int) -> Json:
        return {
            "recipe": candidate.recipe.record(),
            "context": asdict(workload.context(candidate.recipe, split)),
            "plugins": plugin_versions(candidate.recipe, dataset.task.name, workload.registry),
        } | ({} if split == ALL_ROWS else {"half": workload.seed - split})

    def blend(weights: dict[Candidate, float], split: int) -> Json:
        return {"weights": [weights.get(candidate, 0) * (own == split) for candidate, own in fitted]}

    def frozen(choice: Choice) -> Json:
        halves = {"halves": [blend(each.weights, each.split) for each in choice.halves]} if choice.halves else {}
        return blend(choice.weights, ALL_ROWS) | {"decision": choice.decision} | halves

    return dataset.describe() | {
        "pooling": pooling,
        "shared_fill": True,
        "members": [member(*each) for each in fitted],
        "choices": {name: frozen(choice) for name, choice in choices.items()},
    }, arrays
