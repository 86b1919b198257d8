task: regression
data: ../../../../specs/ward.csv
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
- linear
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
seed: 0
learning_curve: false
subgroups: []
plugins: []
promotion: automatic
