task: classification
target:
- gesture
data: example:emg_phantom
missing: []
missing_outcome: ask
imputation: search
detection_limits: false
group: subject
ignore: []
categorical: []
trusted: []
near_copies: group
rules: []
inputs:
  path: signal
expected: {}
models:
- prototypical
settings:
  prototypical:
    relations:
    - 16
    episodes:
    - 40
  sensors:
    channels:
    - 8
    samples:
    - 0
screen: true
delta: 0.05
band:
- 0.01
- 1.5
group_correlation: 0.5
costs: {}
engine: optuna
effort: quick
folds: 2
seed: 0
learning_curve: false
points: false
intervals: false
labels: {}
units: {}
plugins: []
promotion: automatic
