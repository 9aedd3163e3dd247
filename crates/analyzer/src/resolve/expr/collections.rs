//! Builds arrays, maps and structs, and takes their parts.

use davy_error::{Result, invalid};
use davy_functions::{Member, Type};
use davy_syntax::{Node, each, listed, parse_schema, parse_type, same};

use super::{Form, Scope, Value};

impl Scope<'_> {
    /// Resolves `value[key]` or `value.key`.
    pub(crate) fn get(&self, value: Value, key: Value) -> Result<Value> {
        let text = format!("{}[{}]", value.text, key.text);
        let (ty, key) = match &value.ty {
            Type::Struct(_) => return self.field(value, &key),
            Type::Array(element) if element.members().is_some() && key.ty == Type::String => {
                return self.field(value, &key);
            }
            Type::Array(element) if !key.ty.is_numeric() || key.ty.is_integral() => {
                (element, self.coerce(key, &Type::Int, "An index")?)
            }
            Type::Map(ty, element) => (element, self.coerce(key, ty, "A key")?),
            other => {
                invalid!(
                    class = "INVALID_EXTRACT_BASE_FIELD_TYPE",
                    "{text}: {other} has no part {}.",
                    key.text
                )
            }
        };
        let ty = (**ty).clone();
        Ok(self.kernel("subscript", [value, key], ty).written(text))
    }

    fn field(&self, value: Value, name: &Value) -> Result<Value> {
        let name = name.constant_string("A field's name")?;
        let text = format!("{}.{name}", value.text);
        let at = place(value.ty.element().unwrap_or(&value.ty), &name)?;
        Ok(self.member(value, at)?.written(text))
    }

    /// Returns a field of a struct, or of each struct in an array.
    pub(crate) fn member(&self, value: Value, at: usize) -> Result<Value> {
        let whole = value.ty.element().unwrap_or(&value.ty);
        let Some(Member { ty, .. }) = whole.members().and_then(|members| members.get(at)) else {
            invalid!(class = "DATATYPE_MISMATCH", "{} is {}, not a struct.", value.text, value.ty);
        };
        let ty = if value.ty.element().is_some() { Type::array(ty.clone()) } else { ty.clone() };
        Ok(self.kernel("member", [value, Value::int(at as i32)], ty))
    }

    pub(crate) fn array(&self, elements: Vec<Value>) -> Result<Value> {
        let (elements, ty) = self.unify(elements, "array")?;
        Ok(self.kernel("array", elements, Type::array(ty)))
    }

    pub(crate) fn map(&self, args: Vec<Value>) -> Result<Value> {
        let (keys, values) = pairs("map", args)?;
        let ((keys, key), (values, value)) = (self.unify(keys, "map")?, self.unify(values, "map")?);
        if key.holds(&|ty| matches!(ty, Type::Map(..))) {
            invalid!(class = "DATATYPE_MISMATCH", "A map's keys cannot hold maps.");
        }
        let args = keys.into_iter().zip(values).flat_map(<[Value; 2]>::from);
        Ok(self.kernel("map", args, Type::map(key, value)))
    }

    pub(crate) fn structure(&self, fields: Vec<(String, Value)>) -> Value {
        let members =
            fields.iter().map(|(name, value)| Member::new(name, value.ty.clone())).collect();
        self.kernel("struct", fields.into_iter().map(|(_, value)| value), Type::Struct(members))
    }

    /// Builds a struct with Spark's names: those of `struct(a, 1)` are `a` and `col2`.
    pub(crate) fn tuple(&self, values: Vec<Value>) -> Value {
        let name = |at: usize, value: &Value| {
            value.name().map_or_else(|| format!("col{}", at + 1), str::to_owned)
        };
        let fields: Vec<_> =
            values.into_iter().enumerate().map(|(at, value)| (name(at, &value), value)).collect();
        let text = listed(fields.iter().map(|(name, value)| format!("{name}, {}", value.text)));
        self.structure(fields).written(format!("named_struct({text})"))
    }

    pub(crate) fn named_struct(&self, args: Vec<Value>) -> Result<Value> {
        let (names, values) = pairs("named_struct", args)?;
        let names = each(&names, |name| name.constant_string("A field's name"))?;
        Ok(self.structure(names.into_iter().zip(values).collect()))
    }

    /// Sets the field at `path` to `new`, or with `None`, drops that field.
    pub(crate) fn update_field(
        &self,
        whole: Value,
        path: &Value,
        new: Option<Value>,
    ) -> Result<Value> {
        let Node::Name(path) = &Node::column(&path.constant_string("A field's name")?)? else {
            invalid!(class = "FIELD_NOT_FOUND", "{} is not a field's name.", path.text);
        };
        let change =
            new.as_ref().map_or("dropfield()".to_owned(), |new| format!("WithField({})", new.text));
        let text = format!("update_fields({}, {change})", whole.text);
        Ok(self.updated(whole, path, new)?.written(text))
    }

    fn updated(&self, whole: Value, path: &[String], mut new: Option<Value>) -> Result<Value> {
        if whole.ty.members().is_none() {
            invalid!(class = "DATATYPE_MISMATCH", "{} is {}, not a struct.", whole.text, whole.ty);
        }
        let name = &path[0];
        if path.len() > 1 {
            new = Some(self.updated(
                self.field(whole.clone(), &Value::string(name))?,
                &path[1..],
                new,
            )?);
        }
        let old = self.members(&whole)?;
        let added = !old.iter().any(|field| same(field.title(), name));
        let new = new.map(|new| (name.clone(), new));
        let kept = old.into_iter().filter_map(|field| match same(field.title(), name) {
            true => new.clone(),
            false => Some((field.title().to_owned(), field)),
        });
        let fields: Vec<_> = kept.chain(new.clone().filter(|_| added)).collect();
        if fields.is_empty() {
            invalid!(class = "CANNOT_DROP_ALL_FIELDS", "A struct needs at least one field.");
        }
        Ok(self.null_unless(Value::boolean(whole.expr.is_not_null()), self.structure(fields)))
    }

    pub(crate) fn null_unless(&self, test: Value, value: Value) -> Value {
        let ty = value.ty.clone();
        self.kernel("null_unless", [test, value], ty)
    }

    pub(crate) fn zip(&self, arrays: Vec<Value>) -> Result<Value> {
        let members = each(arrays.iter().enumerate(), |(at, array)| {
            let name = array.name().map_or_else(|| at.to_string(), str::to_owned);
            Ok(Member::new(name, element(array, "arrays_zip")?))
        })?;
        Ok(self.kernel("arrays_zip", arrays, Type::array(Type::Struct(members))))
    }

    /// Returns `[0, 1, …]`, as long as `array`.
    pub(crate) fn indexes(&self, array: Value) -> Value {
        self.kernel("array_indexes", [array], Type::array(Type::Int))
    }

    pub(crate) fn parse_json(&self, json: Value, schema: Value) -> Result<Value> {
        let ddl = schema.constant_string("The schema")?;
        let ty = parse_type(&ddl).or_else(|_| parse_schema(&ddl).map(Type::Struct))?;
        let text = format!("from_json({})", json.text);
        let form = match &ty {
            Type::Map(key, _) if **key == Type::String => Form::Titled("entries".to_owned()),
            Type::Array(_) | Type::Struct(_) => Form::Computed,
            _ => invalid!(
                class = "DATATYPE_MISMATCH",
                "from_json gives a struct, an array or a map of strings, not {ty}."
            ),
        };
        let json = self.coerce(json, &Type::String, "from_json")?;
        Ok(Value { text, form, ..self.kernel("from_json", [json], ty) })
    }
}

pub fn element(array: &Value, function: &str) -> Result<Type> {
    match &array.ty {
        Type::Array(element) => Ok((**element).clone()),
        other => {
            invalid!(
                class = "DATATYPE_MISMATCH",
                "{function} needs an array, but {} is {other}.",
                array.text
            )
        }
    }
}

fn place(ty: &Type, name: &str) -> Result<usize> {
    let members = ty.members().unwrap_or_default().iter().enumerate();
    match members.filter(|(_, member)| same(&member.name, name)).collect::<Vec<_>>().as_slice() {
        [(at, _)] => Ok(*at),
        [] => invalid!(class = "FIELD_NOT_FOUND", "There is no field `{name}` in {ty}."),
        _ => invalid!(
            class = "AMBIGUOUS_REFERENCE_TO_FIELDS",
            "There are several fields `{name}` in {ty}."
        ),
    }
}

fn pairs(function: &str, args: Vec<Value>) -> Result<(Vec<Value>, Vec<Value>)> {
    if args.len() % 2 == 1 {
        invalid!(class = "WRONG_NUM_ARGS", "{function} needs an even number of arguments.");
    }
    Ok(args.chunks(2).map(|pair| (pair[0].clone(), pair[1].clone())).unzip())
}
