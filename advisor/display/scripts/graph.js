// Runs a traced model's ONNX operations. A value is its shape and its flat data.
const sizeOf = (shape) => shape.reduce((size, each) => size * each, 1);
const filled = (shape, at) => ({ shape, data: Array.from({ length: sizeOf(shape) }, (_, flat) => at(flat)) });

// Where an operand that is broadcast to `shape` has the element at `flat`.
function broadcast(operand, shape, flat) {
  let place = 0;
  for (let back = 1, stride = 1; back <= operand.shape.length; back++) {
    const own = operand.shape.at(-back);
    place += own > 1 ? (flat % shape.at(-back)) * stride : 0;
    flat = Math.floor(flat / shape.at(-back));
    stride *= own;
  }
  return operand.data[place];
}

const elementwise = (operate) => (operands) => {
  const rank = Math.max(...operands.map((each) => each.shape.length));
  const shape = Array.from({ length: rank }, (_, at) => Math.max(...operands.map((each) => each.shape.at(at - rank) ?? 1)));
  return filled(shape, (flat) => operate(...operands.map((each) => broadcast(each, shape, flat))));
};

// The axes before one, its length, and the axes after it.
function around(shape, axis) {
  axis = (axis + shape.length) % shape.length;
  return [shape.slice(0, axis), shape[axis], shape.slice(axis + 1)];
}

function reduced(value, axis, keepdims, operate) {
  const [before, length, after] = around(value.shape, axis), inner = sizeOf(after);
  const line = (flat) => Array.from({ length }, (_, at) => value.data[(Math.floor(flat / inner) * length + at) * inner + (flat % inner)]);
  return filled([...before, ...(keepdims ? [1] : []), ...after], (flat) => operate(line(flat)));
}

const OPERATIONS = {
  ...Object.fromEntries(Object.entries({
    Add: (a, b) => a + b, Sub: (a, b) => a - b, Mul: (a, b) => a * b, Div: (a, b) => a / b, Pow: Math.pow,
    Neg: (a) => -a, Abs: Math.abs, Exp: Math.exp, Log: Math.log, Sqrt: Math.sqrt, Tanh: Math.tanh,
    Greater: (a, b) => +(a > b), Less: (a, b) => +(a < b), GreaterOrEqual: (a, b) => +(a >= b),
    LessOrEqual: (a, b) => +(a <= b), Equal: (a, b) => +(a === b), IsNaN: (a) => +Number.isNaN(a),
    Not: (a) => +!a, And: (a, b) => +(a && b), Or: (a, b) => +(a || b), Cast: Number, Where: (is, a, b) => (is ? a : b),
  }).map(([name, operate]) => [name, elementwise(operate)])),
  MatMul([a, b]) {
    const inner = a.shape.at(-1), columns = b.data.length / inner;
    return filled([...a.shape.slice(0, -1), ...b.shape.slice(1)], (flat) => {
      let total = 0;
      for (let k = 0, row = Math.floor(flat / columns); k < inner; k++) total += a.data[row * inner + k] * b.data[k * columns + (flat % columns)];
      return total;
    });
  },
  Gather([value, index], { axis }) {
    const [before, length, after] = around(value.shape, axis), inner = sizeOf(after), count = index.data.length;
    return filled([...before, ...index.shape, ...after], (flat) => {
      const line = Math.floor(flat / inner);
      return value.data[(Math.floor(line / count) * length + index.data[line % count]) * inner + (flat % inner)];
    });
  },
  Concat(parts, { axis }) {
    const [before, , after] = around(parts[0].shape, axis), outer = sizeOf(before);
    const data = Array.from({ length: outer }, (_, at) => parts.flatMap(({ data }) => data.slice((at * data.length) / outer, ((at + 1) * data.length) / outer))).flat();
    return { shape: [...before, data.length / outer / sizeOf(after), ...after], data };
  },
  Reshape: ([{ data }, sizes]) => ({ shape: sizes.data.map((size) => (size < 0 ? data.length / -sizeOf(sizes.data) : size)), data }),
  Transpose: ([{ shape, data }]) => filled([...shape].reverse(), (flat) => data[(flat % shape[0]) * (shape[1] ?? 1) + Math.floor(flat / shape[0])]),
  ReduceSum: ([value, axes], { keepdims }) => reduced(value, axes.data[0], keepdims, (line) => line.reduce((a, b) => a + b, 0)),
  ReduceMax: ([value, axes], { keepdims }) => reduced(value, axes.data[0], keepdims, (line) => Math.max(...line)),
  ArgMax: ([value], { axis }) => reduced(value, axis, false, (line) => line.indexOf(Math.max(...line))),
  LabelEncoder: ([{ shape, data }], own) => ({ shape, data: data.map((text) => own.values_int64s[own.keys_strings.indexOf(text)] ?? own.default_int64) }),
};

// Each output's values, for rows that map an input's name to its value.
function evaluate(graph, rows) {
  const values = new Map(Object.entries(graph.constants).map(([name, [shape, data, isText]]) => [name, { shape, data: isText ? data : data.map(Number) }]));
  for (const name of rows[0].keys()) values.set(name, { shape: [rows.length, 1], data: rows.map((row) => row.get(name)) });
  for (const [name, operation, inputs, attributes] of graph.nodes) values.set(name, OPERATIONS[operation](inputs.map((each) => values.get(each)), attributes));
  return new Map(Object.entries(graph.outputs).map(([column, name]) => [column, values.get(name).data]));
}
