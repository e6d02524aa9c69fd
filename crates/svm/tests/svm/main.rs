//! The support vector machines through their public interface.

mod kernel;
mod libsvm;
mod linear;
