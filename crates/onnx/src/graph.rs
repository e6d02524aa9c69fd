//! A graph that is being written: its names, constants and nodes.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use crate::file::LARGEST;
use crate::proto::{self, Attribute, Node, Tensor};
use crate::{Error, Kind, Onnx, Port, Value};

/// A graph that is being written. What is wrong with it shows only when it is
/// [finished](Self::finish), so that formulas need no error handling.
#[derive(Debug, Default)]
pub struct Graph(RefCell<State>);

#[derive(Debug, Default)]
struct State {
    /// That of each value.
    names: Vec<String>,
    reserved: HashSet<String>,
    /// Those of the innermost graph that is open.
    nodes: Vec<Node>,
    /// Each is stored once, however often it is used.
    constants: HashMap<Tensor, usize>,
    /// Of the constants, with any that there was no room for.
    bytes: usize,
    inputs: Vec<Port>,
    outputs: Vec<Port>,
    metadata: Vec<proto::Entry>,
}

impl Graph {
    /// An empty graph, which keeps some names free for its inputs and outputs.
    pub fn new<'a>(reserved: impl IntoIterator<Item = &'a str>) -> Self {
        let reserved = reserved.into_iter().map(String::from).collect();
        Self(RefCell::new(State { reserved, ..State::default() }))
    }

    /// Adds an input of so many columns.
    pub fn input(&self, name: &str, kind: Kind, width: usize) -> Value<'_> {
        self.0.borrow_mut().inputs.push(Port { name: name.into(), kind, width: Some(width) });
        self.named(name.into())
    }

    /// Adds an output of so many columns. Without a `width`, the one column becomes a vector.
    pub fn output(&self, name: &str, value: Value<'_>, kind: Kind, width: Option<usize>) {
        let value = if width.is_some() { value } else { value.reshape([-1]) };
        self.add("Identity", &[value], Vec::new());
        self.amend(|node| node.output = vec![name.into()]);
        self.0.borrow_mut().outputs.push(Port { name: name.into(), kind, width });
    }

    /// Adds an entry to the file's metadata.
    pub fn describe(&self, key: &str, value: String) {
        self.0.borrow_mut().metadata.push(proto::Entry { key: key.into(), value });
    }

    /// A constant of doubles, whose last axis runs fastest. The `values` are not asked for if the
    /// file has no room for them.
    pub fn numbers<const N: usize>(
        &self,
        shape: [usize; N],
        values: impl IntoIterator<Item = f64>,
    ) -> Value<'_> {
        self.raw(Kind::Double, &shape, &mut values.into_iter().map(f64::to_le_bytes))
    }

    /// A constant row of doubles.
    pub fn row(&self, values: impl IntoIterator<Item = f64>) -> Value<'_> {
        let values = Vec::from_iter(values);
        self.numbers([1, values.len()], values)
    }

    /// A constant of integers.
    pub fn integers<const N: usize>(
        &self,
        shape: [usize; N],
        values: impl IntoIterator<Item = i64>,
    ) -> Value<'_> {
        self.raw(Kind::Int64, &shape, &mut values.into_iter().map(i64::to_le_bytes))
    }

    /// A constant vector of positions.
    pub fn indices(&self, positions: impl IntoIterator<Item = usize>) -> Value<'_> {
        let positions = Vec::from_iter(positions.into_iter().map(|j| j as i64));
        self.integers([positions.len()], positions)
    }

    /// A constant vector of strings.
    pub fn strings<'a>(&self, texts: impl IntoIterator<Item = &'a str>) -> Value<'_> {
        let string_data = Vec::from_iter(texts.into_iter().map(String::from));
        let (dims, data_type) = (vec![string_data.len() as i64], Kind::String as i32);
        self.constant(Tensor { dims, data_type, string_data, ..Tensor::default() })
    }

    /// The `parts`, end to end along an axis.
    pub fn concat(&self, axis: i64, parts: &[Value<'_>]) -> Value<'_> {
        self.add("Concat", parts, vec![Attribute::int("axis", axis)])
    }

    /// The file of the graph.
    pub fn finish(self) -> Result<Onnx, Error> {
        let State { names, nodes, constants, bytes, inputs, outputs, metadata, .. } =
            self.0.into_inner();
        if bytes > LARGEST {
            return Err(Error::TooLarge(bytes));
        }
        let mut constants = Vec::from_iter(constants);
        constants.sort_unstable_by_key(|&(_, id)| id);
        let named = |(tensor, id): (_, usize)| Tensor { name: names[id].clone(), ..tensor };
        let initializer = constants.into_iter().map(named).collect();
        let graph = proto::Graph { node: nodes, initializer, ..proto::Graph::default() };
        Onnx::new(graph, inputs, outputs, metadata)
    }

    fn raw(
        &self,
        kind: Kind,
        shape: &[usize],
        values: &mut dyn Iterator<Item = [u8; 8]>,
    ) -> Value<'_> {
        let size = shape.iter().fold(8_usize, |size, &length| size.saturating_mul(length));
        let needed = self.0.borrow().bytes.saturating_add(size);
        if needed > LARGEST {
            self.0.borrow_mut().bytes = needed;
            return self.fresh();
        }
        let mut raw_data = Vec::with_capacity(size);
        values.for_each(|value| raw_data.extend_from_slice(&value));
        debug_assert_eq!(raw_data.len(), size, "the values fill the shape");
        let dims = shape.iter().map(|&length| length as i64).collect();
        self.constant(Tensor { dims, data_type: kind as i32, raw_data, ..Tensor::default() })
    }

    fn constant(&self, tensor: Tensor) -> Value<'_> {
        let (new, size) = (self.fresh(), tensor.raw_data.len());
        let mut state = self.0.borrow_mut();
        let id = *state.constants.entry(tensor).or_insert(new.id);
        state.bytes = state.bytes.saturating_add(if id == new.id { size } else { 0 });
        Value { id, ..new }
    }

    fn named(&self, name: String) -> Value<'_> {
        let names = &mut self.0.borrow_mut().names;
        names.push(name);
        Value { graph: self, id: names.len() - 1 }
    }

    /// A value that nothing gives yet.
    pub(crate) fn fresh(&self) -> Value<'_> {
        let mut name = format!("t{}", self.0.borrow().names.len());
        while self.0.borrow().reserved.contains(&name) {
            name.push('_');
        }
        self.named(name)
    }

    pub(crate) fn name(&self, value: Value<'_>) -> String {
        self.0.borrow().names[value.id].clone()
    }

    /// Adds a node of one output.
    pub(crate) fn add(
        &self,
        op: &str,
        inputs: &[Value<'_>],
        attribute: Vec<Attribute>,
    ) -> Value<'_> {
        let (result, input) = (self.fresh(), inputs.iter().map(|&x| self.name(x)).collect());
        // Some releases of onnxruntime cannot fuse nodes that have no names.
        let (name, output) = (self.name(result), vec![self.name(result)]);
        let node = Node { name, input, output, op_type: op.into(), attribute, ..Node::default() };
        self.0.borrow_mut().nodes.push(node);
        result
    }

    /// Changes the latest node.
    pub(crate) fn amend(&self, change: impl FnOnce(&mut Node)) {
        self.0.borrow_mut().nodes.last_mut().map(change);
    }

    /// The nodes that `write` adds, as a graph of their own that can read this one's values.
    pub(crate) fn nested<'g, const N: usize>(
        &'g self,
        input: Vec<proto::ValueInfo>,
        kinds: [Kind; N],
        write: impl FnOnce() -> [Value<'g>; N],
    ) -> proto::Graph {
        let outer = std::mem::take(&mut self.0.borrow_mut().nodes);
        // An outer value cannot be an output as it is.
        let own = |value| self.name(self.add("Identity", &[value], Vec::new()));
        let info = |(value, kind)| proto::ValueInfo::new(own(value), kind, None);
        let output = write().into_iter().zip(kinds).map(info).collect();
        let node = std::mem::replace(&mut self.0.borrow_mut().nodes, outer);
        proto::Graph { node, name: "body".into(), input, output, ..proto::Graph::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_constant_beyond_the_limit_is_refused_without_being_made() {
        let graph = Graph::new([]);
        graph.numbers([1 << 14, 1 << 14], std::iter::repeat_with(|| unreachable!()));
        assert_eq!(graph.finish().unwrap_err(), Error::TooLarge(1 << 31));
    }

    #[test]
    fn an_inner_value_never_takes_a_reserved_name() {
        let graph = Graph::new(["t0", "t0_"]);
        assert_eq!(graph.name(graph.fresh()), "t0__");
    }
}
