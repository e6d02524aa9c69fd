//! SVG charts, and a self-contained HTML page to hold them.
//!
//! Drawing cannot fail: a point that is not finite, or not positive on a logarithmic axis, is left
//! out. Every piece of text is escaped, so labels may come straight from a user's file.
//!
//! ```
//! use dualfit_plot::{Axis, Chart, Grid, Page, Style};
//!
//! let grid = Grid::uniform([-2.0, 2.0], [-2.0, 2.0], 60);
//! let radius: Vec<f64> = grid.points().iter().map(|[x, y]| x.hypot(*y)).collect();
//! let chart = Chart::new("Distance from 0", Axis::linear("x"), Axis::linear("y"))
//!     .heat(&grid, &radius)
//!     .contour(&grid, &radius, 1.0, Style::ink().label("r < 1"))
//!     .points([[0.0, 0.0]], Style::series(1));
//!
//! let html = Page::new("Circles").charts([&chart]).to_html();
//! assert!(html.contains("<svg") && html.contains("r &lt; 1"));
//! ```

mod axis;
mod canvas;
mod chart;
mod grid;
mod page;
mod render;
mod style;

pub use axis::{Axis, number};
pub use chart::Chart;
pub use grid::{Grid, linspace};
pub use page::Page;
pub use style::Style;
