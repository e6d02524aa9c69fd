//! Data frames, taken over from Python as Arrow's record batches.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{
    ArrayRef, Float64Array, LargeStringArray, RecordBatch, RecordBatchReader, new_null_array,
};
use dualfit::datasets::Table;
use dualfit::datasets::arrow_schema::{ArrowError, DataType, Field, Schema, SchemaRef};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyCapsule;

use crate::arrays::Vector;
use crate::run::value_error;

/// `dualfit._frame.Frame`.
#[derive(FromPyObject)]
pub enum Frame<'py> {
    /// What `__arrow_c_stream__` returns.
    Stream(Bound<'py, PyCapsule>),
    /// Named columns, for pandas cannot give a stream without pyarrow.
    Columns(Vec<(String, Column<'py>)>),
}

#[derive(FromPyObject)]
pub enum Column<'py> {
    Numbers(Vector<'py>),
    /// The cells, and whether they were strings before they were written out.
    Texts(Vec<Option<PyBackedStr>>, bool),
    /// So many lists, maps or bytes.
    Nested(usize),
}

/// A frame's columns, which still lie in its own memory.
pub struct Batches {
    pub schema: SchemaRef,
    pub batches: Vec<RecordBatch>,
}

impl Frame<'_> {
    pub fn batches(&self) -> PyResult<Batches> {
        match self {
            Self::Stream(capsule) => streamed(capsule),
            Self::Columns(columns) => {
                let (fields, arrays): (Vec<_>, _) = columns
                    .iter()
                    .map(|(name, cells)| cells.array(name))
                    .collect::<PyResult<_>>()?;
                let batch = RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays);
                let batch = batch.map_err(unreadable)?;
                Ok(Batches { schema: batch.schema(), batches: vec![batch] })
            }
        }
    }
}

/// The stream is drawn on the calling thread, to which its source may be bound.
fn streamed(capsule: &Bound<'_, PyCapsule>) -> PyResult<Batches> {
    let (py, pointer) = (capsule.py(), capsule.pointer_checked(Some(c"arrow_array_stream"))?);
    #[allow(unsafe_code, reason = "the interface is one of C")]
    // SAFETY: by Arrow's PyCapsule interface, a capsule of this name points to a valid stream that
    // its consumer may move out. That leaves it marked as released, for the capsule's destructor.
    let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.cast().as_ptr()) };
    let mut reader = RecordBatchStreamReader::try_new(stream).map_err(unreadable)?;
    let mut batches = Vec::new();
    while let Some(batch) = py.detach(|| reader.next()) {
        py.check_signals()?;
        batches.push(batch.map_err(unreadable)?);
    }
    Ok(Batches { schema: reader.schema(), batches })
}

impl Column<'_> {
    fn array(&self, name: &str) -> PyResult<(Field, ArrayRef)> {
        let array: ArrayRef = match self {
            Self::Numbers(values) => Arc::new(Float64Array::from(values.as_slice()?.to_vec())),
            Self::Texts(cells, _) => {
                Arc::new(LargeStringArray::from_iter(cells.iter().map(Option::as_deref)))
            }
            Self::Nested(rows) => new_null_array(&DataType::Binary, *rows),
        };
        let untyped = matches!(self, Self::Texts(_, false)).then(|| Table::UNTYPED.to_owned());
        let metadata = HashMap::<_, _>::from_iter(untyped.map(|key| (key, String::new())));
        Ok((Field::new(name, array.data_type().clone(), true).with_metadata(metadata), array))
    }
}

fn unreadable(error: ArrowError) -> PyErr {
    value_error(format!("the data frame cannot be read: {error}"))
}
