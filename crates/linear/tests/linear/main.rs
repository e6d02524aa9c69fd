//! Every loss with every penalty, against objectives that are written out here.

mod case;
mod cluster;
mod family;
mod witness;
