# What could a study of this size afford? `advisor screen` answers before any data exist.
task: classification
expected:
  rows: 180
  features: 24
  prevalence: 0.17
  auc: 0.8
