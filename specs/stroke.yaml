# Haemorrhage on head CT slices, as a difference between the hemispheres. The data here are a synthetic phantom;
# pass --data a manifest with these columns for real ones. A column called `slice` gives each slice its neighbours.
task: classification
data: example:stroke_phantom
inputs: {path: image}
target: hemorrhage
group: patient
models: [siamese, logistic, elastic_net, splines, kernel, extra_trees, boosting]
reducers: [asymmetry]
# baseline: {reducer: resnet50}  # compares with a pretrained ResNet-50; downloads 100 MB, and takes longer
