task: classification
missing: []
detection_limits: false
target:
- y
id: record
ignore: []
categorical: []
trusted: []
rules: []
inputs: {}
expected: {}
models:
- logistic
- kernel
- boosting
settings:
  boosting:
    rounds:
    - 24
    depth:
    - 2
    rate:
    - 0.05
    l2:
    - 10
    cuts:
    - best
    feature_share:
    - 0.5
  kernel:
    width:
    - 1
    focus:
    - 0
screen: true
relation: agnostic
delta: 0.05
band:
- 0.01
- 1.5
group_correlation: 0.5
engine: optuna
effort: quick
folds: 3
seed: 0
learning_curve: false
subgroups: []
plugins: []
promotion: automatic
