# What network can 60 patients afford? Its capacity is kernels × input dimension. This needs no data and no torch.
task: classification
models: [siamese, cnn, bayesian_cnn]
expected:
  patients: 60
  rows: 240  # slices
  image: [256, 256]
  slices: 4
  prevalence: 0.15
