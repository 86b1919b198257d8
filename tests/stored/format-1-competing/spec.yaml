task: survival
missing: []
detection_limits: false
time:
- time
event: event
events:
  '0': censored
  '1': event
  '2': competing
id: record
ignore: []
categorical: []
trusted: []
rules: []
inputs: {}
expected: {}
models:
- cox
settings: {}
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
