//! Every loss with every penalty, against objectives that are written out here.

mod case;
mod family;
mod witness;
