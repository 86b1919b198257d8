# How many patients does this study need? `advisor screen` answers before any data exist.
task: classification
epsilon: 0.08  # a patient's risk within 0.08 of where other such studies would put it, in 19 studies of 20
expected:
  features: 24
  prevalence: 0.17
  auc: 0.8
