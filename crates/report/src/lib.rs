//! A fit or a search from start to end, as the command line and Python both run it, and what is
//! then said of it: warnings, a summary, JSON and one self-contained HTML page.
//!
//! ```
//! use dualfit::datasets::{Header, Table};
//! use dualfit::{Columns, Control, Dataset, Family, Settings};
//! use dualfit_report::{FitPlan, Front, page};
//!
//! struct Console;
//!
//! impl Front for Console {
//!     fn warn(&self, warning: &str) {
//!         eprintln!("warning: {warning}");
//!     }
//! }
//!
//! let mut plan = FitPlan { settings: Settings::new(Family::Ols), ..FitPlan::default() };
//! let columns = plan.prepare(Columns::target("price"))?;
//! let csv = "area,price\n50,3.1\n80,4.6\n60,3.9\n90,5.2\n";
//! let table = Table::read(csv.as_bytes(), "flats.csv", Header::Auto)?;
//! let flats = Dataset::from_table(table, &columns, &plan.settings)?;
//!
//! let fitted = plan.run(flats, &Control::default(), &Console)?;
//! let summary = fitted.summary(None);
//! assert!(summary.contains("Std. Error"));
//! assert!(page::fit(&fitted, &summary)?.contains("<h1>ols for price</h1>"));
//! # Ok::<(), dualfit::Error>(())
//! ```

pub mod describe;
mod division;
mod errors;
mod fit;
mod fitted;
mod front;
mod full_gap;
mod history;
mod judging;
pub mod page;
pub mod parse;
mod search;

pub use division::Division;
pub use dualfit;
pub use errors::{StandardErrors, TermRow};
pub use fit::FitPlan;
pub use fitted::Fitted;
pub use front::Front;
pub use full_gap::FullGap;
pub use judging::Judging;
pub use search::Search;

type Result<T, E = dualfit::Error> = std::result::Result<T, E>;
