//! Writes JSON as serde_json does, but takes strings 16 bytes at a time, and refuses a number that it would make `null`.
//!
//! serde_json looks at each byte of a string, which under fuel is most of what a call with a large payload costs, and
//! has no hook for that. So this stands between it and the value, and writes the longer strings itself.

use std::cell::RefCell;
use std::io::{self, Write};

use serde::ser::{self, Serialize, Serializer};

const LANE: usize = 16;

pub(crate) fn to_string(value: &impl Serialize) -> serde_json::Result<String> {
    let text = RefCell::new(Vec::with_capacity(512));
    serde_json::to_writer(Out(&text), &Via(value, Out(&text)))?;
    Ok(String::from_utf8(text.into_inner()).expect("only text was written"))
}

#[derive(Clone, Copy)]
struct Out<'a>(&'a RefCell<Vec<u8>>);

impl Write for Out<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.borrow_mut().write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Out<'_> {
    /// Puts `rest` into the empty string that was written at `start`.
    fn fill(self, start: usize, mut rest: &[u8]) {
        let out = &mut *self.0.borrow_mut();
        if out.len() == start {
            // It got no quotes, so it is a raw value or an exact number.
            return out.extend_from_slice(rest);
        }
        out.pop();
        out.reserve(rest.len() + 64);
        loop {
            let (plain, more) = rest.split_at(plain_length(rest));
            out.extend_from_slice(plain);
            let Some((&byte, more)) = more.split_first() else { return out.push(b'"') };
            match b"\"\\\n\r\t\x08\x0c".iter().position(|&short| short == byte) {
                Some(at) => out.extend([b'\\', b"\"\\nrtbf"[at]]),
                None => write!(out, "\\u{byte:04x}").expect("memory takes any write"),
            }
            rest = more;
        }
    }
}

/// How many bytes come before the first that must be escaped.
fn plain_length(bytes: &[u8]) -> usize {
    const EACH: u64 = u64::MAX / 255;
    // A byte that is less than what is taken from it borrows, which sets its top bit.
    let below = |word: u64, bound: u8| word.wrapping_sub(EACH * u64::from(bound)) & !word;
    let equal = |word: u64, byte: u8| below(word ^ (EACH * u64::from(byte)), 1);
    let special = |word: u64| (below(word, b' ') | equal(word, b'"') | equal(word, b'\\')) & (EACH << 7);
    let words = |lane: &[u8; LANE]| [u128::from_le_bytes(*lane) as u64, (u128::from_le_bytes(*lane) >> 64) as u64];
    let lanes = bytes.as_chunks::<LANE>().0.iter().map(words);
    let whole = LANE * lanes.take_while(|&[low, high]| special(low) | special(high) == 0).count();
    bytes[whole..].iter().position(|&byte| matches!(byte, ..b' ' | b'"' | b'\\')).map_or(bytes.len(), |at| whole + at)
}

/// A value, a serializer or a part of one, whose strings go by way of [`Out::fill`].
struct Via<'a, T>(T, Out<'a>);

impl<T: Serialize> Serialize for Via<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(Via(serializer, self.1))
    }
}

macro_rules! pass_on {
    (plain: $($method:ident($($name:ident: $type:ty),*))+) => {$(
        fn $method(self, $($name: $type),*) -> Result<S::Ok, S::Error> {
            self.0.$method($($name),*)
        }
    )+};
    (holding: $($method:ident($($name:ident: $type:ty),*))+) => {$(
        fn $method<T: Serialize + ?Sized>(self, $($name: $type,)* value: &T) -> Result<S::Ok, S::Error> {
            self.0.$method($($name,)* &Via(value, self.1))
        }
    )+};
    (opening: $($part:ident $method:ident($($name:ident: $type:ty),*))+) => {$(
        type $part = Via<'a, S::$part>;

        fn $method(self, $($name: $type),*) -> Result<Self::$part, S::Error> {
            Ok(Via(self.0.$method($($name),*)?, self.1))
        }
    )+};
    (parts: $($part:ident { $($method:ident($($name:ident: $type:ty)?))+ })+) => {$(
        impl<P: ser::$part> ser::$part for Via<'_, P> {
            type Ok = P::Ok;
            type Error = P::Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($name: $type,)? value: &T) -> Result<(), P::Error> {
                self.0.$method($($name,)? &Via(value, self.1))
            })+

            fn end(self) -> Result<P::Ok, P::Error> {
                self.0.end()
            }
        }
    )+};
}

fn finite<E: ser::Error>(number: f64) -> Result<(), E> {
    if number.is_finite() { Ok(()) } else { Err(E::custom("NaN and infinity have no JSON form")) }
}

type Name = &'static str;

impl<'a, S: Serializer> Serializer for Via<'a, S> {
    type Ok = S::Ok;
    type Error = S::Error;

    fn serialize_str(self, text: &str) -> Result<S::Ok, S::Error> {
        if text.len() < 2 * LANE {
            return self.0.serialize_str(text);
        }
        let before = self.1.0.borrow().len();
        self.0.serialize_str("").inspect(|_| self.1.fill(before, text.as_bytes()))
    }

    fn serialize_f32(self, number: f32) -> Result<S::Ok, S::Error> {
        finite(number.into()).and_then(|()| self.0.serialize_f32(number))
    }

    fn serialize_f64(self, number: f64) -> Result<S::Ok, S::Error> {
        finite(number).and_then(|()| self.0.serialize_f64(number))
    }

    pass_on!(plain:
        serialize_bool(v: bool) serialize_char(v: char) serialize_bytes(v: &[u8])
        serialize_i8(v: i8) serialize_i16(v: i16) serialize_i32(v: i32) serialize_i64(v: i64) serialize_i128(v: i128)
        serialize_u8(v: u8) serialize_u16(v: u16) serialize_u32(v: u32) serialize_u64(v: u64) serialize_u128(v: u128)
        serialize_none() serialize_unit() serialize_unit_struct(name: Name)
        serialize_unit_variant(name: Name, index: u32, variant: Name)
    );
    pass_on!(holding:
        serialize_some() serialize_newtype_struct(name: Name) serialize_newtype_variant(name: Name, index: u32, variant: Name)
    );
    pass_on!(opening:
        SerializeSeq serialize_seq(length: Option<usize>)
        SerializeMap serialize_map(length: Option<usize>)
        SerializeTuple serialize_tuple(length: usize)
        SerializeStruct serialize_struct(name: Name, length: usize)
        SerializeTupleStruct serialize_tuple_struct(name: Name, length: usize)
        SerializeTupleVariant serialize_tuple_variant(name: Name, index: u32, variant: Name, length: usize)
        SerializeStructVariant serialize_struct_variant(name: Name, index: u32, variant: Name, length: usize)
    );
}

pass_on!(parts:
    SerializeSeq { serialize_element() }
    SerializeMap { serialize_key() serialize_value() }
    SerializeTuple { serialize_element() }
    SerializeStruct { serialize_field(key: Name) }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeStructVariant { serialize_field(key: Name) }
);

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde_json::value::RawValue;

    #[derive(serde::Serialize)]
    enum Shape<'a> {
        Tuple(&'a str, Option<char>),
        Fields { text: Option<&'a str>, raw: Box<RawValue>, keyed: BTreeMap<&'a str, (i128, f64)> },
    }

    #[test]
    fn a_number_that_is_not_finite_is_refused() {
        assert!(super::to_string(&[Some(f64::NAN)]).is_err() && super::to_string(&f32::INFINITY).is_err());
        assert!(std::panic::catch_unwind(|| crate::StopEvent::new([f64::NAN])).is_err());
        assert_eq!(crate::StopEvent::new([None, Some(0.5)]).result, serde_json::json!([null, 0.5]));
    }

    #[test]
    fn each_character_at_each_place_is_written_as_serde_json_writes_it() {
        for (special, at) in (0..128).map(char::from).chain(['é', '😀']).flat_map(|c| (0..50).map(move |at| (c, at)))
        {
            let text = &*format!("{}{special}{}", "x".repeat(at), "y".repeat(49 - at));
            let raw = serde_json::value::to_raw_value(&[text]).unwrap();
            let keyed = [(text, (i128::MIN, 0.1))].into();
            let value = [Shape::Tuple(text, Some(special)), Shape::Fields { text: Some(text), raw, keyed }];
            assert_eq!(super::to_string(&value).unwrap(), serde_json::to_string(&value).unwrap());
        }
    }
}
