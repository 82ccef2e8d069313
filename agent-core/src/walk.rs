//! Shows an observer everything that a value tells serde, also what JSON would drop.

use std::hash::Hash;

use serde::ser::{self, Serialize, Serializer};
use serde_json::Error;

pub(crate) trait Observer {
    /// A piece of the value's data or structure.
    fn token(&mut self, _token: impl Hash) {}
    /// Something that JSON writes as `null`: with the number, if it is one that is not finite.
    fn null(&mut self, _number: Option<f64>) {}
}

pub(crate) fn walk<O: Observer>(
    value: &(impl Serialize + ?Sized),
    observer: O,
) -> Result<O, Error> {
    let mut walk = Walk(observer);
    value.serialize(&mut walk).map(|()| walk.0)
}

struct Walk<O>(O);

impl<O: Observer> Walk<O> {
    fn add(&mut self, token: impl Hash) -> Result<&mut Self, Error> {
        self.0.token(token);
        Ok(self)
    }
}

/// Methods that count their name and their arguments.
macro_rules! count {
    (-> $returns:ty, $finish:expr; $($method:ident($($name:ident: $type:ty),*);)*) => {$(
        fn $method(self, $($name: $type),*) -> Result<$returns, Error> {
            self.add((stringify!($method), $($name),*)).map($finish)
        }
    )*};
}

impl<O: Observer> Serializer for &mut Walk<O> {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    count! { -> (), drop;
        serialize_bool(value: bool);
        serialize_i8(value: i8);
        serialize_i16(value: i16);
        serialize_i32(value: i32);
        serialize_i64(value: i64);
        serialize_i128(value: i128);
        serialize_u8(value: u8);
        serialize_u16(value: u16);
        serialize_u32(value: u32);
        serialize_u64(value: u64);
        serialize_u128(value: u128);
        serialize_char(value: char);
        serialize_str(value: &str);
        serialize_bytes(value: &[u8]);
        serialize_unit_variant(name: &'static str, index: u32, variant: &'static str);
    }

    count! { -> (), |walk| walk.0.null(None);
        serialize_none();
        serialize_unit();
        serialize_unit_struct(name: &'static str);
    }

    count! { -> Self, std::convert::identity;
        serialize_seq(length: Option<usize>);
        serialize_tuple(length: usize);
        serialize_tuple_struct(name: &'static str, length: usize);
        serialize_tuple_variant(name: &'static str, index: u32, variant: &'static str, length: usize);
        serialize_map(length: Option<usize>);
        serialize_struct(name: &'static str, length: usize);
        serialize_struct_variant(name: &'static str, index: u32, variant: &'static str, length: usize);
    }

    fn serialize_f32(self, value: f32) -> Result<(), Error> {
        self.serialize_f64(value.into())
    }

    fn serialize_f64(self, value: f64) -> Result<(), Error> {
        if !value.is_finite() {
            self.0.null(Some(value));
        }
        self.add(("float", value.to_bits())).map(drop)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Error> {
        value.serialize(self.add("some")?)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        value: &T,
    ) -> Result<(), Error> {
        value.serialize(self.add(name)?)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        index: u32,
        _variant: &'static str,
        value: &T,
    ) -> Result<(), Error> {
        value.serialize(self.add((name, index))?)
    }
}

/// The traits for the members of a collection, each of which is counted in turn.
macro_rules! count_members {
    ($($trait:ident: $($method:ident($($key:ident)?)),*;)*) => {$(
        impl<O: Observer> ser::$trait for &mut Walk<O> {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($key: &'static str,)? value: &T) -> Result<(), Error> {
                value.serialize(self.add(($($key,)?))?)
            })*

            fn end(self) -> Result<(), Error> {
                Ok(())
            }
        }
    )*};
}

count_members! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeMap: serialize_key(), serialize_value();
    SerializeStruct: serialize_field(key);
    SerializeStructVariant: serialize_field(key);
}
