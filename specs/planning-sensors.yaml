# How many sensors can this study use? Capacity is degrees of freedom × relations. This needs no data and no torch.
task: classification
models: [movement]
epsilon: 0.18
expected:
  patients: 12
  rows: 240  # repetitions
  movements: 2
  sensors: 16
  prevalence: 0.5
group_correlation: 0.1  # everyone moves both rightly and wrongly
