//! The type of an array's elements, as a header's `descr` gives it.

use super::literal::Value;

/// The type of one element.
#[derive(Clone, Debug, PartialEq)]
pub enum Dtype {
    /// A number, date or fixed string, by NumPy's name: byte order, kind and size, such as `<f4`.
    Plain(String),
    /// A record, whose fields follow one another.
    Record(Vec<Field>),
}

/// One part of a record.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    /// Its name, which is empty for padding.
    pub name: String,
    /// A second name, which NumPy lets a field have.
    pub title: Option<String>,
    /// The type of its elements.
    pub dtype: Dtype,
    /// Its dimensions. The list is empty for a scalar.
    pub shape: Vec<usize>,
}

impl Dtype {
    /// The size of an element in bytes, or `usize::MAX` if the size overflows.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Plain(name) => plain_bytes(name).unwrap_or(usize::MAX),
            Self::Record(fields) => fields.iter().map(Field::bytes).fold(0, usize::saturating_add),
        }
    }

    pub(super) fn parse(descr: &Value) -> Result<Self, String> {
        match descr {
            Value::String(name) if name.get(1..2) == Some("O") => {
                Err("the elements are Python objects, not numbers".into())
            }
            Value::String(name) if plain_bytes(name).is_some() => Ok(Self::Plain(name.clone())),
            Value::List(fields) => {
                fields.iter().map(Field::parse).collect::<Result<_, _>>().map(Self::Record)
            }
            _ => Err(format!("the type {descr} is not one of NumPy's")),
        }
    }

    pub(super) fn descr(&self) -> Value {
        match self {
            Self::Plain(name) => Value::String(name.clone()),
            Self::Record(fields) => Value::List(fields.iter().map(Field::descr).collect()),
        }
    }
}

impl Field {
    /// The bytes that it takes in a record.
    pub fn bytes(&self) -> usize {
        self.shape.iter().copied().fold(self.dtype.bytes(), usize::saturating_mul)
    }

    /// From `(name, type)` or `(name, type, shape)`. A name may be `(title, name)`, and a type may
    /// itself be `(type, shape)`.
    fn parse(descr: &Value) -> Result<Self, String> {
        let malformed = || format!("the field {descr} is malformed");
        let (name, mut dtype, mut shape) = match descr.as_tuple() {
            Some([name, dtype]) => (name, dtype, Vec::new()),
            Some([name, dtype, shape]) => (name, dtype, parse_shape(shape).ok_or_else(malformed)?),
            _ => return Err(malformed()),
        };
        while let Some([inner, sides]) = dtype.as_tuple() {
            shape.extend(parse_shape(sides).ok_or_else(malformed)?);
            dtype = inner;
        }
        let (title, name) = match name.as_tuple() {
            Some([title, name]) => (title.as_string().cloned(), name),
            _ => (None, name),
        };
        let name = name.as_string().ok_or_else(malformed)?.clone();
        let dtype =
            Dtype::parse(dtype).map_err(|cause| format!("in the field {name:?}, {cause}"))?;
        Ok(Self { name, title, dtype, shape })
    }

    fn descr(&self) -> Value {
        let mut name = Value::String(self.name.clone());
        if let Some(title) = &self.title {
            name = Value::Tuple(vec![Value::String(title.clone()), name]);
        }
        let mut parts = vec![name, self.dtype.descr()];
        parts.extend((!self.shape.is_empty()).then(|| shape_value(&self.shape)));
        Value::Tuple(parts)
    }
}

pub(super) fn parse_shape(shape: &Value) -> Option<Vec<usize>> {
    let side = |side: &Value| match *side {
        Value::Integer(side) => side.try_into().ok(),
        _ => None,
    };
    shape.as_tuple()?.iter().map(side).collect()
}

pub(super) fn shape_value(shape: &[usize]) -> Value {
    Value::Tuple(shape.iter().map(|&side| Value::Integer(side as i128)).collect())
}

/// A date or a duration has its unit after its size, as in `<M8[25s]`.
fn plain_bytes(name: &str) -> Option<usize> {
    let (kind, rest) = name.strip_prefix(['<', '>', '|', '='])?.split_at_checked(1)?;
    let count: usize = rest.split('[').next()?.parse().ok()?;
    match kind {
        "U" => count.checked_mul(4),
        _ => "biufcmMSaV".contains(kind).then_some(count),
    }
}
