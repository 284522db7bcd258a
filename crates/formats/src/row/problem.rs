use std::fmt::{self, Display};

use serde::de;

/// Why a row does not fit its type. Boxed, to keep the results of the happy path small.
#[derive(Debug)]
pub struct Problem(pub Box<Fault>);

/// The kinds of [`Problem`].
#[derive(Debug)]
pub enum Fault {
    /// A cell does not fit its field.
    Value {
        /// Why not.
        message: String,
        /// Which cell, once that is known.
        column: Option<usize>,
    },
    /// No column has the name of this field.
    MissingColumn(&'static str),
    /// The type takes more cells than there are.
    TooFewFields,
}

impl Problem {
    pub(crate) fn is_too_few_fields(&self) -> bool {
        matches!(*self.0, Fault::TooFewFields)
    }

    #[cold]
    pub(crate) fn in_column(mut self, at: usize) -> Self {
        if let Fault::Value { column, .. } = &mut *self.0 {
            column.get_or_insert(at);
        }
        self
    }
}

impl de::Error for Problem {
    #[cold]
    fn custom<T: Display>(message: T) -> Self {
        Self(Box::new(Fault::Value { message: message.to_string(), column: None }))
    }

    fn missing_field(field: &'static str) -> Self {
        Self(Box::new(Fault::MissingColumn(field)))
    }

    fn invalid_length(_: usize, _: &dyn de::Expected) -> Self {
        Self(Box::new(Fault::TooFewFields))
    }
}

impl std::error::Error for Problem {}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.0 {
            Fault::Value { message, .. } => f.write_str(message),
            Fault::MissingColumn(name) => write!(f, "there is no column `{name}`"),
            Fault::TooFewFields => f.write_str("the row has too few fields"),
        }
    }
}
