//! For `deserialize_with`: values that are refused where they are read, so the error has a line.

use serde::de::{Deserialize, Deserializer, Error};

pub trait Number {
    fn number(&self) -> Option<f64>;
}

impl Number for f64 {
    fn number(&self) -> Option<f64> {
        Some(*self)
    }
}

impl Number for u32 {
    fn number(&self) -> Option<f64> {
        Some((*self).into())
    }
}

impl Number for u8 {
    fn number(&self) -> Option<f64> {
        Some((*self).into())
    }
}

impl<T: Number> Number for Option<T> {
    fn number(&self) -> Option<f64> {
        self.as_ref()?.number()
    }
}

macro_rules! ranges {
    ($($name:ident: $range:expr, $words:literal;)*) => {$(
        #[doc = concat!("A number ", $words, ".")]
        pub fn $name<'de, D: Deserializer<'de>, T: Deserialize<'de> + Number>(
            deserializer: D,
        ) -> Result<T, D::Error> {
            let value = T::deserialize(deserializer)?;
            match value.number().filter(|number| !($range).contains(number)) {
                Some(number) => Err(Error::custom(format!("expected a number {}, found {number}", $words))),
                None => Ok(value),
            }
        }
    )*};
}

ranges! {
    share: 0.0..=1.0, "from 0 to 1";
    score: 1.0..=5.0, "from 1 to 5";
    temperature: 0.0..=2.0, "from 0 to 2";
    penalty: -2.0..=2.0, "from -2 to 2";
    count: 1.0..=1e6, "from 1 to 1000000";
    seconds: 0.001..=1e6, "of seconds from 0.001 to 1000000";
    positive: f64::MIN_POSITIVE..=f64::MAX, "above 0";
    not_negative: 0.0..=f64::MAX, "of 0 or more";
}

/// Text that is not blank.
pub fn name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let name = Some(String::deserialize(deserializer)?).filter(|name| !name.trim().is_empty());
    name.ok_or_else(|| Error::custom("this must not be empty"))
}

/// Terms to look for. An empty one would be found in every text.
pub fn terms<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let terms = Vec::<String>::deserialize(deserializer)?;
    match terms.iter().any(String::is_empty) {
        true => Err(Error::custom("an empty term is found in every text, so it checks nothing")),
        false => Ok(terms),
    }
}
