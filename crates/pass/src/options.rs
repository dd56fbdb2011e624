//! The types that an option can have.

/// One option of a pass.
#[derive(Clone, Copy, Debug)]
pub struct OptionInfo {
    /// The name of the option's field in the pass's struct.
    pub field: &'static str,
    /// The doc comment of that field.
    pub help: &'static str,
}

impl OptionInfo {
    /// Returns the name of the option in a pipeline.
    pub fn name(&self) -> String {
        self.field.replace('_', "-")
    }
}

/// An option that a pass has in mlir-opt and lacks here. Such options must be accepted, because a
/// pipeline that mlir-opt printed lists every option.
pub(crate) struct ForeignOption {
    pass: &'static str,
    name: &'static str,
    /// The values that match how the pass behaves anyway. Errors suggest the first.
    pub harmless: &'static [&'static str],
}

impl ForeignOption {
    const ALL: &[Self] = &[
        Self {
            pass: "canonicalize",
            name: "max-num-rewrites",
            harmless: &["-1"],
        },
        Self {
            pass: "canonicalize",
            name: "disable-patterns",
            harmless: &[""],
        },
        Self {
            pass: "canonicalize",
            name: "enable-patterns",
            harmless: &[""],
        },
        Self {
            pass: "convert-scf-to-cf",
            name: "allow-pattern-rollback",
            harmless: &["true", "false", "1", "0", ""],
        },
        Self {
            pass: "inline",
            name: "op-pipelines",
            harmless: &[""],
        },
    ];

    pub(crate) fn find(pass: &str, name: &str) -> Option<&'static Self> {
        Self::ALL
            .iter()
            .find(|option| option.pass == pass && option.name == name)
    }
}

/// A value that is read from a pipeline's text and written back to it.
pub trait OptionValue {
    /// Sets the value from `text`, which is empty for an option written without `=`.
    ///
    /// # Errors
    ///
    /// Returns a description of the expected text, such as "an integer", if `text` is invalid.
    fn set(&mut self, text: &str) -> Result<(), String>;

    /// Returns text that [`set`](Self::set) reads as this value.
    fn text(&self) -> String;
}

impl OptionValue for bool {
    fn set(&mut self, text: &str) -> Result<(), String> {
        *self = match text.to_ascii_lowercase().as_str() {
            "" | "true" | "1" => true,
            "false" | "0" => false,
            _ => return Err("true or false".into()),
        };
        Ok(())
    }

    fn text(&self) -> String {
        self.to_string()
    }
}

/// Implements [`OptionValue`] through `FromStr`. Each row is a type and its expected text.
macro_rules! parsed_options {
    ($($ty:ty, $expected:literal;)*) => {$(
        impl OptionValue for $ty {
            fn set(&mut self, text: &str) -> Result<(), String> {
                *self = text.parse().map_err(|_| $expected)?;
                Ok(())
            }

            fn text(&self) -> String {
                self.to_string()
            }
        }
    )*};
}

parsed_options! {
    u32, "a whole number below 2^32";
    u64, "a whole number";
    usize, "a whole number";
    i64, "an integer";
    i128, "an integer";
    String, "text";
}

impl<T: OptionValue + Default> OptionValue for Option<T> {
    fn set(&mut self, text: &str) -> Result<(), String> {
        if text == "none" {
            *self = None;
            return Ok(());
        }
        let value = self.insert(T::default());
        value.set(text).map_err(|expected| expected + ", or none")
    }

    fn text(&self) -> String {
        self.as_ref().map_or("none".into(), T::text)
    }
}

impl<T: OptionValue + Default> OptionValue for Vec<T> {
    fn set(&mut self, text: &str) -> Result<(), String> {
        let mut items = Vec::new();
        if !text.is_empty() {
            for item_text in text.split(',') {
                let mut item = T::default();
                item.set(item_text.trim())
                    .map_err(|expected| expected + ", or several with commas between them")?;
                items.push(item);
            }
        }
        *self = items;
        Ok(())
    }

    fn text(&self) -> String {
        self.iter().map(T::text).collect::<Vec<_>>().join(",")
    }
}
