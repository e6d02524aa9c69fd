//! Holds the manual to the code: its Rust blocks run as doctests, and its links lead somewhere.
//!
//! They run here because this crate depends on all that they use. rustdoc also takes an indented
//! block, or a fenced one without a language, for Rust.

macro_rules! doctests {
    ($($name:ident $page:literal)*) => {
        $(
            #[cfg(doctest)]
            #[doc = include_str!(concat!("../../../", $page))]
            struct $name;
        )*

        #[cfg(test)]
        const TESTED: &[&str] = &[$($page),*];
    };
}

doctests! {
    Readme "README.md"
    Architecture "docs/architecture.md"
    Bayes "docs/bayes.md"
    Lasso "docs/lasso.md"
    LeastSquares "docs/least-squares.md"
    Libsvm "docs/libsvm.md"
    Linear "docs/linear.md"
    LinearSvm "docs/linear-svm.md"
    Logistic "docs/logistic.md"
    Neural "docs/neural.md"
    Optimisation "docs/optimisation.md"
    StandardErrors "docs/standard-errors.md"
    Svm "docs/svm.md"
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::{Path, PathBuf};

    use super::TESTED;

    fn root() -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
    }

    /// Each page's path from the root, and its text.
    fn pages() -> Vec<(String, String)> {
        let mut pages = Vec::new();
        for folder in ["", "docs/"] {
            for entry in fs::read_dir(root().join(folder)).unwrap().map(Result::unwrap) {
                let name = format!("{folder}{}", entry.file_name().display());
                if name.ends_with(".md") {
                    pages.push((name, fs::read_to_string(entry.path()).unwrap()));
                }
            }
        }
        assert!(pages.len() > TESTED.len());
        pages
    }

    /// The lines outside fenced blocks.
    fn prose(text: &str) -> impl Iterator<Item = &str> {
        text.split("```").step_by(2).flat_map(str::lines)
    }

    /// The anchor that GitHub gives to a heading.
    fn anchor(line: &str) -> Option<String> {
        let title = line.strip_prefix('#')?.trim_start_matches('#').trim().to_lowercase();
        Some(
            title
                .replace(' ', "-")
                .replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), ""),
        )
    }

    #[test]
    fn every_rust_block_runs() {
        for (page, text) in pages() {
            for language in text.split("```").skip(1).step_by(2).filter_map(|b| b.lines().next()) {
                if language.starts_with("rust") || language == "rs" {
                    assert_eq!(language, "rust", "a block of {page} would not run");
                    assert!(TESTED.contains(&&*page), "add {page} to the list in {}", file!());
                }
            }
        }
    }

    #[test]
    fn every_link_leads_to_a_file_and_a_heading() {
        let mut broken = Vec::new();
        for (page, text) in pages() {
            let links = prose(&text).flat_map(|line| line.split("](").skip(1));
            for link in links.filter_map(|rest| Some(rest.split_once(')')?.0)) {
                let (file, heading) = link.split_once('#').unwrap_or((link, ""));
                let here = root().join(&page);
                let path = if file.is_empty() { here } else { here.with_file_name(file) };
                let has_heading =
                    |text: String| prose(&text).filter_map(anchor).any(|a| a == heading);
                let is_found = match heading {
                    "" => path.exists(),
                    _ => fs::read_to_string(path).is_ok_and(has_heading),
                };
                if !is_found && !link.contains("://") {
                    broken.push(format!("{page}: {link}"));
                }
            }
        }
        assert!(broken.is_empty(), "{broken:#?}");
    }
}
