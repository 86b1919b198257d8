# Tuberculosis bacilli in stained sputum, with uncertainty. The data here are a synthetic phantom;
# pass --data a manifest with these columns for real ones.
task: classification
data: example:sputum_phantom
inputs: {path: image}
target: bacillus
group: field
models: [cnn, bayesian_cnn, hybrid_cnn, logistic, kernel]
reducers: [backbone, histogram]
settings: {backbone: {side: 70}}  # the patches are 64 pixels across; the usual 112 takes over twice as long
# baseline: {reducer: resnet50}  # compares with a pretrained ResNet-50; downloads 100 MB, and takes longer
