//! Turns a `provider:name` string into a model.

use crate::AnyModel;
use crate::providers::HttpModel;

impl From<String> for AnyModel {
    fn from(name: String) -> Self {
        Self::named(name, |name| HttpModel::builder(name).build())
    }
}

impl From<&str> for AnyModel {
    fn from(name: &str) -> Self {
        name.to_owned().into()
    }
}

impl From<&String> for AnyModel {
    fn from(name: &String) -> Self {
        name.clone().into()
    }
}
