//! Holds the crates to their layers.

use anyhow::{Result, ensure};
use serde::Deserialize;

/// Each crate's layer, and the crates that it may use, together with whatever those may use.
const CRATES: &[(&str, u8, &[&str])] = &[
    ("matrix", 0, &[]),
    ("onnx", 0, &[]),
    ("opt-core", 1, &["matrix"]),
    ("kernels", 1, &["matrix"]),
    ("datasets", 1, &["matrix"]),
    ("hpo", 2, &["opt-core"]),
    ("linear", 2, &["opt-core"]),
    ("compact", 3, &["linear", "kernels"]),
    ("regress", 4, &["compact"]),
    ("svm", 4, &["compact"]),
    ("bayes", 2, &["opt-core"]),
    ("neural", 2, &["opt-core"]),
    ("auto", 5, &["regress"]),
    ("dualfit", 6, &["datasets", "hpo", "auto", "svm", "bayes", "neural", "onnx"]),
    ("plot", 6, &[]),
    ("report", 7, &["dualfit", "plot"]),
    ("cli", 8, &["report"]),
    ("python", 8, &["report"]),
    ("xtask", 8, &["dualfit", "plot"]),
];

/// Third-party crates that no user of a library should have to compile, and who may use them.
const FRONT_ONLY: &[(&str, &[&str])] =
    &[("clap", &["cli", "xtask"]), ("indicatif", &["cli", "xtask"]), ("plotters", &["plot"])];

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
    kind: Option<String>,
    path: Option<String>,
}

pub fn run() -> Result<()> {
    let json = crate::output(crate::cargo().args(["metadata", "--no-deps", "--format-version=1"]))?;
    let Metadata { packages } = serde_json::from_str(&json)?;
    let faults: Vec<_> = packages.iter().flat_map(faults).collect();
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    println!("{} crates depend downward only", packages.len());
    Ok(())
}

fn folder(package: &str) -> &str {
    package.strip_prefix("dualfit-").unwrap_or(package)
}

fn layer(name: &str) -> Option<u8> {
    CRATES.iter().find(|known| known.0 == name).map(|known| known.1)
}

fn may_use(user: &str, used: &str) -> bool {
    let mut direct = CRATES.iter().filter(|known| known.0 == user).flat_map(|known| known.2);
    direct.any(|&next| next == used || may_use(next, used))
}

fn faults(package: &Package) -> Vec<String> {
    let user = folder(&package.name);
    if layer(user).is_none() {
        return vec![format!("{user} has no layer: give it one in {}", file!())];
    }
    let allowed = |dependency: &Dependency| {
        let used = folder(&dependency.name);
        match (dependency.path.is_some(), dependency.kind.as_deref()) {
            // Tests may draw on any lower layer: users do not compile them.
            (true, Some("dev")) => layer(used) < layer(user),
            (true, _) => may_use(user, used),
            (false, _) => FRONT_ONLY.iter().all(|(name, by)| *name != used || by.contains(&user)),
        }
    };
    let forbidden = package.dependencies.iter().filter(|dependency| !allowed(dependency));
    forbidden.map(|used| format!("{} may not depend on {}", package.name, used.name)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowed(user: &str, used: &str, kind: Option<&str>) -> bool {
        let path = used.starts_with("dualfit").then(String::new);
        let dependency = Dependency { name: used.into(), kind: kind.map(Into::into), path };
        faults(&Package { name: user.into(), dependencies: vec![dependency] }).is_empty()
    }

    #[test]
    fn only_the_listed_downward_dependencies_pass() {
        assert!(allowed("dualfit-svm", "dualfit-matrix", None));
        assert!(allowed("dualfit-svm", "dualfit-datasets", Some("dev")));
        assert!(allowed("dualfit-cli", "clap", None));
        assert!(!allowed("dualfit-svm", "dualfit-datasets", None));
        assert!(!allowed("dualfit-opt-core", "dualfit-svm", None));
        assert!(!allowed("dualfit-hpo", "dualfit-svm", Some("dev")));
        assert!(!allowed("dualfit-plot", "dualfit-matrix", None));
        assert!(!allowed("dualfit", "dualfit-plot", None));
        assert!(!allowed("dualfit", "clap", None));
        assert!(!allowed("dualfit-trees", "serde", None));
    }
}
