task: volumetry
data: example:mri_phantom
missing: []
missing_outcome: ask
imputation: search
detection_limits: false
ignore: []
categorical: []
trusted: []
near_copies: group
rules: []
inputs: {}
expected: {}
models:
- learned_contour
settings:
  learned_contour:
    rounds:
    - 40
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
