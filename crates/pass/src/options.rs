//! The types that an option can have.

/// One option of a pass.
#[derive(Clone, Copy, Debug)]
pub struct OptionInfo {
    /// The name of its field.
    pub field: &'static str,
    /// The doc comment of its field.
    pub help: &'static str,
}

impl OptionInfo {
    /// Its name in a pipeline.
    pub fn name(&self) -> String {
        self.field.replace('_', "-")
    }
}

/// An option that a pass has in mlir-opt and lacks here. A pipeline that mlir-opt wrote gives every option.
pub(crate) struct ForeignOption {
    pass: &'static str,
    name: &'static str,
    /// The values that ask for what the pass does anyway.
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
    /// Takes the value that `text` stands for, or says what was expected. An option with no `=` gets an empty text.
    fn set(&mut self, text: &str) -> Result<(), String>;

    /// Text that [`set`](Self::set) reads as this value.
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

macro_rules! parsed_options {
    ($($ty:ty, $expected:literal;)*) => {$(
        impl OptionValue for $ty {
            fn set(&mut self, text: &str) -> Result<(), String> {
                text.parse().map(|value| *self = value).map_err(|_| $expected.into())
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
        *self = None;
        if text == "none" {
            Ok(())
        } else {
            self.insert(T::default())
                .set(text)
                .map_err(|expected| expected + ", or none")
        }
    }

    fn text(&self) -> String {
        self.as_ref().map_or("none".into(), T::text)
    }
}

impl<T: OptionValue + Default> OptionValue for Vec<T> {
    fn set(&mut self, text: &str) -> Result<(), String> {
        let item = |text: &str| {
            let mut item = T::default();
            item.set(text.trim())
                .map(|()| item)
                .map_err(|expected| expected + ", or several with commas between them")
        };
        text.split(',')
            .filter(|_| !text.is_empty())
            .map(item)
            .collect::<Result<_, _>>()
            .map(|items| *self = items)
    }

    fn text(&self) -> String {
        self.iter().map(T::text).collect::<Vec<_>>().join(",")
    }
}
