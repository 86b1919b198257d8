task: regression
target:
- y
id: record
ignore: []
categorical: []
inputs: {}
expected: {}
models:
- lasso
- splines
- network
- tree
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
    - 1
  network:
    hidden:
    - 16
    decay:
    - 3
  splines:
    knots:
    - 3
    bend:
    - 0.4
screen: true
relation: agnostic
delta: 0.05
band:
- 0.01
- 1.5
group_correlation: 0.5
engine: optuna
effort: quick
seed: 0
learning_curve: false
