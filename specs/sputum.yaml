# Tuberculosis bacilli in stained sputum, with uncertainty. The data here are a synthetic phantom;
# pass --data a manifest with these columns for real ones.
task: classification
data: example:sputum_phantom
inputs: {path: image}
target: bacillus
group: field
models: [cnn, bayesian_cnn, hybrid_cnn, logistic, kernel]
reducers: [backbone, histogram]
# baseline: {reducer: resnet50}  # compares with a pretrained ResNet-50; downloads 100 MB, and takes longer
