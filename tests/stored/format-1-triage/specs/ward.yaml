task: regression
data: ward.csv
target: y
id: record
models: [linear]
effort: quick
