# Haemorrhage on head CT slices, as a difference between the hemispheres. The data here are a synthetic phantom;
# pass --data a manifest with these columns for real ones. A column called `slice` gives each slice its neighbours.
task: classification
data: example:stroke_phantom
inputs: {path: image}
target: hemorrhage
group: patient
models: [multiple_instance, siamese, logistic, elastic_net, boosting]
reducers: [asymmetry]
settings: {siamese: {steps: 60}}  # enough to compare 2D with pseudo-3D; alone, it does better on its usual 240
# baseline: {reducer: resnet50}  # compares with a pretrained ResNet-50; downloads 100 MB, and takes longer
