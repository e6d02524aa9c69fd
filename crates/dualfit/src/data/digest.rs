//! A 64-bit summary of anything that can be saved as JSON. Model files hold it: it may never change.
//!
//! It is a sum over the numbers and texts, each mixed with its place. So the order of keys does not
//! matter, and neither does a key that a later version adds with `null`, `false` or 0.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{CharEscape, Formatter, Serializer};

use super::fingerprint::{chain, mix};

pub(crate) fn digest(value: &impl Serialize) -> u64 {
    let mut digest = Digest::default();
    // What cannot be written ends the sum, at the same place each time.
    let _ = value.serialize(&mut Serializer::with_formatter(io::sink(), &mut digest));
    digest.sum
}

/// Takes the place of printing, so no digits are made and nothing is copied.
#[derive(Default)]
struct Digest {
    sum: u64,
    place: u64,
    /// The places of the lists and objects around this one.
    outer: Vec<u64>,
    /// Of the string so far.
    text: u64,
    in_key: bool,
}

impl Digest {
    fn add(&mut self, bits: u64) {
        if bits != 0 {
            self.sum = self.sum.wrapping_add(mix(mix(self.place) ^ bits));
        }
    }

    fn enter(&mut self) {
        self.outer.push(self.place);
        self.place = chain(self.place, 0);
    }

    fn leave(&mut self) {
        self.place = self.outer.pop().unwrap_or_default();
    }

    fn name_place(&mut self) {
        self.in_key = false;
        self.place = chain(self.outer.last().copied().unwrap_or_default(), self.text);
    }
}

/// Methods of a [`Formatter`] that write nothing.
macro_rules! events {
    ($digest:ident; $($name:ident($($argument:tt: $kind:ty)?) => $action:expr,)*) => {$(
        fn $name<W: ?Sized + Write>(&mut self, _: &mut W $(, $argument: $kind)?) -> io::Result<()> {
            let $digest = self;
            $action;
            Ok(())
        }
    )*};
}

impl Formatter for &mut Digest {
    events! { digest;
        // Adding 0 makes −0 into 0.
        write_f64(value: f64) => digest.add((value + 0.0).to_bits()),
        write_u64(value: u64) => digest.add(value),
        write_u32(value: u32) => digest.add(value.into()),
        write_u16(value: u16) => digest.add(value.into()),
        write_u8(value: u8) => digest.add(value.into()),
        write_i64(value: i64) => digest.add(value as u64),
        write_i32(value: i32) => digest.add(value as u64),
        write_bool(value: bool) => digest.add(value.into()),
        begin_string() => digest.text = 0,
        write_string_fragment(text: &str) => digest.text = text.bytes().map(u64::from).fold(digest.text, chain),
        write_char_escape(escape: CharEscape) => digest.text = chain(digest.text, escaped(escape).into()),
        end_string() => digest.add(if digest.in_key { 0 } else { digest.text }),
        begin_array() => digest.enter(),
        end_array_value() => digest.place = digest.place.wrapping_add(1),
        end_array() => digest.leave(),
        begin_object() => digest.enter(),
        begin_object_key(_: bool) => digest.in_key = true,
        end_object_key() => digest.name_place(),
        end_object() => digest.leave(),
    }
}

fn escaped(escape: CharEscape) -> u8 {
    match escape {
        CharEscape::Quote => b'"',
        CharEscape::ReverseSolidus => b'\\',
        CharEscape::Solidus => b'/',
        CharEscape::Backspace => 8,
        CharEscape::FormFeed => 12,
        CharEscape::LineFeed => b'\n',
        CharEscape::CarriageReturn => b'\r',
        CharEscape::Tab => b'\t',
        CharEscape::AsciiControl(byte) => byte,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::digest;

    #[test]
    fn places_and_values_count_and_idle_keys_do_not() {
        let of = |w, name| digest(&json!({"w": w, "name": name}));
        let plain = of(json!([[1.5, 2], [3]]), "a\tb");
        let extended = json!({"name": "a\tb", "new": null, "off": false, "w": [[1.5, 2], [3]]});
        assert_eq!(digest(&extended), plain);
        for w in [json!([[2, 1.5], [3]]), json!([[1.5], [2, 3]]), json!([[-1.5, 2], [3]])] {
            assert_ne!(of(w, "a\tb"), plain);
        }
        assert_ne!(of(json!([[1.5, 2], [3]]), "a\nb"), plain);
    }
}
