//! What texts are made of, when two mean the same, and how texts are shown in messages.

use std::collections::BTreeMap;

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use crate::Note;

/// Spaces, and what is as invisible: controls, the zero-width space and the byte-order mark.
fn is_blank(c: char) -> bool {
    c.is_whitespace() || c.is_control() || matches!(c, '\u{200b}' | '\u{feff}')
}

pub(crate) fn is_digit(c: char) -> bool {
    c.is_ascii_digit()
}

/// Whether the text is one digit or more, and nothing else.
pub(crate) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_digit)
}

/// The text with composed accents and single spaces.
pub(crate) fn tidy(text: &str) -> String {
    let plain = |word: &[u8]| !word.is_empty() && word.iter().all(u8::is_ascii_graphic);
    if text.as_bytes().split(|&byte| byte == b' ').all(plain) {
        return text.to_owned();
    }
    let words: Vec<&str> = text.split(is_blank).filter(|word| !word.is_empty()).collect();
    words.join(" ").nfc().collect()
}

/// What texts share that differ only in spaces or Unicode form, or in how a program spells a truth
/// value: pandas writes `True`, and R and spreadsheets `TRUE`.
pub(crate) fn identity(text: &str) -> String {
    let text: String = match text.bytes().all(|byte| byte.is_ascii_graphic()) {
        true => text.to_owned(),
        false => text.nfkc().filter(|&c| !is_blank(c)).collect(),
    };
    let truth = ["true", "false"].into_iter().find(|truth| text.eq_ignore_ascii_case(truth));
    truth.map_or(text, String::from)
}

/// A model's categories or classes, for finding them in a later file.
#[derive(Debug, Clone)]
pub(crate) struct Known {
    exact: HashMap<String, usize>,
    /// By their lower case; `None` where several share it.
    folded: HashMap<String, Option<usize>>,
    /// The same, for decimals without the zeros at their end.
    trimmed: HashMap<String, Option<usize>>,
}

impl Known {
    pub fn new(names: &[String]) -> Self {
        let exact: HashMap<_, _> = names.iter().map(|name| identity(name)).zip(0..).collect();
        let by = |key: fn(&str) -> Option<String>| {
            let mut index = HashMap::default();
            for (key, k) in exact.iter().filter_map(|(name, &k)| Some((key(name)?, k))) {
                index.entry(key).and_modify(|twice| *twice = None).or_insert(Some(k));
            }
            index
        };
        let folded = by(|name| Some(name.to_lowercase()));
        Self { folded, trimmed: by(|name| Some(trim_zeros(name)?.to_owned())), exact }
    }

    /// The position that the first of the other ways finds.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.exact(name).or_else(|| self.by_value(name)).or_else(|| self.in_any_case(name))
    }

    /// The position of the only one that differs just in the zeros that end a fraction, or that
    /// is the number which a code like `1E5` also spells.
    pub fn by_value(&self, name: &str) -> Option<usize> {
        let number =
            name.contains(['e', 'E']).then(|| name.parse().ok().map(number_name)).flatten();
        *self.trimmed.get(trim_zeros(number.as_deref().unwrap_or(name))?)?
    }

    /// The position of the one that has the same [`identity`].
    pub fn exact(&self, name: &str) -> Option<usize> {
        self.exact.get(&identity(name)).copied()
    }

    /// The position of the only one that differs in no more than letter case.
    pub fn in_any_case(&self, name: &str) -> Option<usize> {
        *self.folded.get(&identity(name).to_lowercase())?
    }
}

/// A plain number without the zeros that end its fraction; `None` for any other text.
fn trim_zeros(text: &str) -> Option<&str> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let plain = digits.splitn(2, '.').all(is_digits)
        && !matches!(digits.as_bytes(), [b'0', b'0'..=b'9', ..]);
    let trimmed =
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text };
    plain.then_some(trimmed)
}

/// What texts share that differ also in case and in the punctuation of prose. Signs that carry
/// meaning stay, so that "A+" and "A-", or "<50K" and ">50K", are not alike.
pub(crate) fn likeness(text: &str) -> String {
    let text = identity(text).to_lowercase();
    let (first, last) = (0, text.chars().count().saturating_sub(1));
    let meaningful = |&(i, c): &(usize, char)| match c {
        '-' | '–' => i == first || i == last,
        _ => !"_.,;:!?'\"’()/".contains(c),
    };
    text.chars().enumerate().filter(meaningful).map(|(_, c)| c).collect()
}

/// A warning for each set of names that differ only in case or punctuation.
pub(crate) fn look_alikes(column: Option<&str>, names: &[String]) -> Vec<Note> {
    let mut sets = BTreeMap::<_, Vec<_>>::new();
    for name in names {
        // `1.0` is likely to be `1` as another program wrote it, and `1.10` another code than `1.1`.
        let key = match (name.parse::<f64>(), trim_zeros(name)) {
            (Err(_), _) => likeness(name),
            (_, Some(whole)) if !whole.contains('.') => format!(" {whole}"),
            _ => continue,
        };
        sets.entry(key).or_default().push(name.clone());
    }
    let note = |spellings| Note::LookAlike { column: column.map(str::to_owned), spellings };
    sets.into_values().filter(|set| set.len() > 1).map(note).collect()
}

/// The candidates that `word` is most likely a misspelling of: several if they are equally close.
///
/// ```
/// use dualfit_datasets::closest;
///
/// assert_eq!(closest("speceis", ["island", "species"]), ["species"]);
/// assert_eq!(closest("svm", ["svc", "ols", "svr"]), ["svc", "svr"]);
/// assert!(closest("weight", ["island", "species"]).is_empty());
/// ```
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    /// The Jaro-Winkler similarity of a word and the same with a slip or two.
    const CLOSE: f64 = 0.8;
    /// More than this are no help.
    const MOST: usize = 3;
    let word = word.to_lowercase();
    let scored = |name: &'a str| (strsim::jaro_winkler(&word, &name.to_lowercase()), name);
    let scores = Vec::from_iter(candidates.into_iter().map(scored));
    let best = scores.iter().fold(CLOSE, |best, &(score, _)| best.max(score));
    scores
        .into_iter()
        .filter(|&(score, _)| score == best)
        .map(|(_, name)| name)
        .take(MOST)
        .collect()
}

/// A question that offers the [`closest`] candidates, if there are any.
pub fn did_you_mean<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    let close = Vec::from_iter(closest(word, candidates).iter().map(|name| format!("{name:?}")));
    (!close.is_empty()).then(|| format!("did you mean {}?", close.join(" or ")))
}

/// As much of a text as fits in a message.
pub(crate) fn excerpt(text: &str) -> String {
    const CHARACTERS: usize = 60;
    match text.char_indices().nth(CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The first few names, in quotes.
pub(crate) fn quoted(names: &[String]) -> String {
    const SHOWN: usize = 12;
    let shown: Vec<_> = names.iter().take(SHOWN).map(|s| format!("{:?}", excerpt(s))).collect();
    shown.join(", ") + if names.len() > SHOWN { ", …" } else { "" }
}

/// The one spelling of a number that is a class or a category: `+1`, `1.0` and `1` are all `1`.
pub(crate) fn number_name(value: f64) -> String {
    // Adding zero turns −0 into 0.
    (value + 0.0).to_string()
}
