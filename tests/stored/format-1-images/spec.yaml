task: classification
data: example:liver_phantom
missing: []
detection_limits: false
target:
- fatty
group: patient
ignore: []
categorical: []
trusted: []
rules: []
inputs:
  path: image
expected: {}
models:
- logistic
reducers:
- texture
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
