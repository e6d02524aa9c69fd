//! A finished graph, as a file holds it.

use std::fmt;

use prost::Message;

use crate::{Error, Kind, proto};

/// The most bytes in a protocol buffer.
pub(crate) const LARGEST: usize = i32::MAX as usize;

/// The domain of the operators for classical models.
pub(crate) const ML: &str = "ai.onnx.ml";

/// An input or an output, with a row for each of n examples.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Port {
    /// What it is fed or fetched by.
    pub name: String,
    /// The type of its entries.
    pub kind: Kind,
    /// Its columns; `None` if it is a vector.
    pub width: Option<usize>,
}

impl Port {
    fn info(&self) -> proto::ValueInfo {
        let shape = Vec::from_iter([None].into_iter().chain(self.width.map(Some)));
        proto::ValueInfo::new(self.name.clone(), self.kind, Some(&shape))
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.width.map(|width| format!(", {width}")).unwrap_or_default();
        write!(f, "{:?}: {} [n{width}]", self.name, self.kind)
    }
}

/// The contents of an ONNX file.
#[derive(Debug, Clone)]
pub struct Onnx {
    model: proto::Model,
    inputs: Vec<Port>,
    outputs: Vec<Port>,
}

impl Onnx {
    pub(crate) fn new(
        graph: proto::Graph,
        inputs: Vec<Port>,
        outputs: Vec<Port>,
        metadata_props: Vec<proto::Entry>,
    ) -> Result<Self, Error> {
        /// Those of ONNX 1.15, the first that can split, join and match strings.
        const FORMAT: i64 = 9;
        const OPERATORS: [(&str, i64); 2] = [("", 20), (ML, 3)];
        if let Some(both) = outputs.iter().find(|port| inputs.iter().any(|x| x.name == port.name)) {
            return Err(Error::Name(both.name.clone()));
        }
        let [input, output] = [&inputs, &outputs].map(|all| all.iter().map(Port::info).collect());
        let set =
            |(domain, version): (&str, _)| proto::OperatorSet { domain: domain.into(), version };
        let model = proto::Model {
            ir_version: FORMAT,
            producer_name: "dualfit".into(),
            producer_version: env!("CARGO_PKG_VERSION").into(),
            graph: proto::Graph { name: "model".into(), input, output, ..graph },
            opset_import: OPERATORS.map(set).into(),
            metadata_props,
        };
        match model.encoded_len() {
            ..=LARGEST => Ok(Self { model, inputs, outputs }),
            bytes => Err(Error::TooLarge(bytes)),
        }
    }

    /// What the graph is fed.
    pub fn inputs(&self) -> &[Port] {
        &self.inputs
    }

    /// What it gives.
    pub fn outputs(&self) -> &[Port] {
        &self.outputs
    }

    /// The file.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.model.encode_to_vec()
    }
}
