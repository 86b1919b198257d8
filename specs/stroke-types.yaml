# No stroke, an ischaemic one or a haemorrhagic one, on head CT slices. The data here are a synthetic phantom, and this
# spec has not been tried on real ischaemic scans. Pass --data a manifest with these columns for your own.
task: classification
data: example:stroke_types_phantom
inputs: {path: image}
target: stroke
group: patient
models: [multiple_instance, siamese, logistic, extra_trees]
reducers: [asymmetry]
