"""Run one peer on one draw and print its score and claim. Runs in the peers' own virtual environment."""

import json
import sys
import tempfile
import time
import warnings

import numpy as np
import pandas as pd

from benchmarks.scoring import loss_times, unseen_loss, unseen_score


def encoder(features):
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numeric = list(features.select_dtypes("number"))
    return make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numeric),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), [c for c in features if c not in numeric]),
    )


def laid_out(task, model, unseen, y):
    if task == "classification":
        return pd.DataFrame(np.asarray(model.predict_proba(unseen)), columns=[f"p_{c}" for c in model.classes_])
    frame = pd.DataFrame({"risk" if task == "survival" else "prediction": np.asarray(model.predict(unseen))})
    if task == "survival":
        times = loss_times({"time": "time", "event": "event"}, pd.DataFrame(y))
        curves = np.array([curve(times) for curve in model.predict_survival_function(unseen)])
        frame[[f"survival_{time}" for time in times]] = curves
    return frame


def through_pipeline(task, model, features, y, unseen):
    from sklearn.pipeline import make_pipeline

    fitted = make_pipeline(encoder(features), model).fit(features, y)
    # A grid search passes on no survival curves.
    return laid_out(task, make_pipeline(fitted[0], getattr(model, "best_estimator_", model)), unseen, y)


def linear(task, features, y, unseen):
    from sklearn.linear_model import LogisticRegressionCV, RidgeCV
    from sklearn.model_selection import GridSearchCV

    if task == "survival":
        from sksurv.linear_model import CoxPHSurvivalAnalysis

        model = GridSearchCV(CoxPHSurvivalAnalysis(), {"alpha": np.logspace(-1, 3, 5)}, cv=5)
    elif task == "regression":
        model = RidgeCV(np.logspace(-4, 4, 17))
    else:
        model = LogisticRegressionCV(Cs=10, scoring="neg_log_loss", max_iter=1000)
    return through_pipeline(task, model, features, y, unseen), None


def forest(task, features, y, unseen):
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    if task == "survival":
        from sksurv.ensemble import RandomSurvivalForest

        model = RandomSurvivalForest(300, random_state=0)
    else:
        model = (RandomForestRegressor if task == "regression" else RandomForestClassifier)(300, random_state=0)
    return through_pipeline(task, model, features, y, unseen), None


def autogluon(task, features, y, unseen):
    from autogluon.tabular import TabularPredictor

    kind = "regression" if task == "regression" else "binary" if y.nunique() == 2 else "multiclass"
    metric = {"regression": "r2", "binary": "roc_auc", "multiclass": "roc_auc_ovr_macro"}[kind]
    with tempfile.TemporaryDirectory() as folder:
        model = TabularPredictor("_target", problem_type=kind, eval_metric=metric, path=folder, verbosity=0).fit(
            features.assign(_target=y),
            presets="best_quality",
            num_stack_levels=0,
            dynamic_stacking=False,
            time_limit=60 if len(y) <= 2000 else 600,
            num_cpus=1,
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
        )
        claimed = model.leaderboard().set_index("model").loc[model.model_best, "score_val"]
        if task == "regression":
            return laid_out(task, model, unseen, y), claimed
        return model.predict_proba(unseen).add_prefix("p_").reset_index(drop=True), claimed


def flaml(task, features, y, unseen):
    from flaml import AutoML

    metric = "r2" if task == "regression" else "roc_auc" if y.nunique() == 2 else "roc_auc_ovr"
    model = AutoML()
    model.fit(features, y, task=task, metric=metric, time_budget=15, n_jobs=1, seed=0, verbose=0)
    return laid_out(task, model, unseen, y), 1 - model.best_loss


def optuna_sksurv(task, features, y, unseen):
    import optuna
    from sklearn.model_selection import StratifiedKFold, cross_val_score
    from sklearn.pipeline import make_pipeline
    from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    def build(trial, is_final=False):
        family = trial.suggest_categorical("family", ["cox", "forest", "boosting"])
        if family == "cox":
            return CoxPHSurvivalAnalysis(alpha=trial.suggest_float("alpha", 1e-2, 1e3, log=True))
        shared = {
            "min_samples_leaf": trial.suggest_int("leaf", 3, 40, log=True),
            "max_features": trial.suggest_float("features", 0.1, 1.0),
            "random_state": 0,
        }
        if family == "forest":
            return RandomSurvivalForest(100, low_memory=not is_final, **shared)
        return GradientBoostingSurvivalAnalysis(
            learning_rate=trial.suggest_float("rate", 0.01, 0.3, log=True),
            max_depth=trial.suggest_int("depth", 1, 4),
            subsample=0.7,
            **shared,
        )

    def objective(trial):
        folds = StratifiedKFold(5, shuffle=True, random_state=0).split(features, y["event"])
        return cross_val_score(make_pipeline(encoder(features), build(trial)), features, y, cv=folds).mean()

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, timeout=60, catch=(ValueError,))
    return through_pipeline(task, build(study.best_trial, True), features, y, unseen), study.best_value


def split(task, outcome, train, test):
    """The training features, their outcome and the unseen features."""
    if task == "survival":
        y = np.rec.fromarrays([train[outcome["event"]].astype(bool), train[outcome["time"]] * 1.0], names="event,time")
    else:
        y = train[outcome["target"]]
    features, unseen = (frame.drop(columns=list(outcome.values())) for frame in (train, test))
    return features, y, unseen


def main(peer, task, outcome, folder):
    started = time.perf_counter()
    warnings.simplefilter("ignore")
    outcome = json.loads(outcome)
    train, test = (pd.read_csv(f"{folder}/{part}.csv") for part in ("train", "test"))
    tools = {tool.__name__: tool for tool in (linear, forest, autogluon, flaml, optuna_sksurv)}
    predicted, claimed = tools[peer](task, *split(task, outcome, train, test))
    seconds = time.perf_counter() - started
    scores = {
        "score": unseen_score(task, outcome, test, predicted),
        "loss": unseen_loss(task, outcome, test, predicted),
    }
    print(json.dumps(scores | {"claimed": claimed, "seconds": seconds}))


if __name__ == "__main__":
    main(*sys.argv[1:])
