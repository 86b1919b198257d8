# Diffuse liver disease from ultrasound regions: texture, then each of six selection criteria, then a random forest as
# in the paper, with two smoother families beside it. The data here are a synthetic phantom; pass --data a manifest
# with these columns for real ones.
task: classification
data: example:liver_phantom
inputs: {path: image}  # add `roi: mask` if a column names each region's mask
target: fatty
group: patient
models: [forest, kernel, logistic]
reducers: [texture, none, within_variance, between_variance, variance_ratio, sequential, rfecv, qcfe]
# validation: {split: 60/20/20}  # the paper's design, in place of cross-validation
