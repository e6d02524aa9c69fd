//! One HTML file that needs no other.

use crate::Chart;

/// A page of headings, paragraphs, tables and charts. It loads nothing and runs no script.
#[derive(Debug, Clone)]
pub struct Page {
    title: String,
    body: String,
}

impl Page {
    /// A page that holds only its title.
    pub fn new(title: &str) -> Self {
        Self { title: escape(title), body: String::new() }
    }

    /// Starts a section.
    pub fn heading(self, text: &str) -> Self {
        self.push(element("h2", text))
    }

    /// Adds a paragraph.
    pub fn text(self, text: &str) -> Self {
        self.push(element("p", text))
    }

    /// Adds a paragraph that stands out, as the answer that a section gives.
    pub fn lead(self, text: &str) -> Self {
        self.paragraph("lead", text)
    }

    /// Adds a paragraph that warns.
    pub fn alert(self, text: &str) -> Self {
        self.paragraph("alert", text)
    }

    /// Adds a paragraph in small type, such as how a figure was made.
    pub fn aside(self, text: &str) -> Self {
        self.paragraph("aside", text)
    }

    /// Adds text whose lines and spaces are kept.
    pub fn verbatim(self, text: &str) -> Self {
        self.push(element("pre", text))
    }

    /// Adds a row of named figures.
    pub fn facts<'a>(self, facts: impl IntoIterator<Item = (&'a str, String)>) -> Self {
        let fact = |(name, value): (&str, String)| {
            format!("<div>{}{}</div>", element("dt", name), element("dd", &value))
        };
        self.push(format!("<dl>{}</dl>", facts.into_iter().map(fact).collect::<String>()))
    }

    /// Adds a table, whose first row is its header.
    pub fn table(self, rows: &[Vec<String>]) -> Self {
        let row = |(i, cells): (usize, &Vec<String>)| {
            let tag = if i == 0 { "th" } else { "td" };
            format!("<tr>{}</tr>\n", cells.iter().map(|c| element(tag, c)).collect::<String>())
        };
        let rows: String = rows.iter().enumerate().map(row).collect();
        self.push(format!("<div class=\"table\"><table>\n{rows}</table></div>"))
    }

    /// Adds charts, side by side where they fit.
    pub fn charts<'a>(self, charts: impl IntoIterator<Item = &'a Chart>) -> Self {
        let charts: String = charts.into_iter().map(Chart::to_svg).collect();
        self.push(format!("<figure>\n{charts}</figure>"))
    }

    /// The whole document.
    pub fn to_html(&self) -> String {
        let (Self { title, body }, css) = (self, include_str!("page.css"));
        format!(
            r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
{css}</style>
</head>
<body>
<h1>{title}</h1>
{body}</body>
</html>
"#
        )
    }

    fn paragraph(self, class: &'static str, text: &str) -> Self {
        self.push(format!("<p class=\"{class}\">{}</p>", escape(text)))
    }

    fn push(mut self, html: String) -> Self {
        self.body += &html;
        self.body.push('\n');
        self
    }
}

fn element(tag: &str, text: &str) -> String {
    format!("<{tag}>{}</{tag}>", escape(text))
}

/// Text for the inside of an element. None is ever put in an attribute.
fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
