# Gestures from an EMG armband, for a new person and after one recording a gesture. The data here are a synthetic
# phantom; pass --data a manifest with these columns for real ones. A column called `session` names the visit.
task: classification
data: example:emg_phantom
inputs: {path: signal}
target: gesture
group: subject
metric: balanced_accuracy
models: [prototypical, logistic, kernel, svm]
reducers: [covariance]
settings: {svm: {gamma: 1}}
group_correlation: 0.1  # everyone makes every gesture, so their recordings are far from copies of each other
