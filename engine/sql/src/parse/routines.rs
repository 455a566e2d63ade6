//! The grammar that defines and drops views, procedures, functions, packages and triggers.

use apace_table::{Container, Definition, Routine, RoutineName};
use apace_value::ace::*;
use apace_value::{Error, Result};

use super::{Body, Class, Parser};
use crate::functions;
use crate::script::declared_type;
use crate::syntax::{Name, TypeName, Write};

const OBJECTS: [(&str, u32); 5] = [
    ("VIEW", ADS_DD_VIEW_OBJECT),
    ("PROCEDURE", ADS_DD_PROCEDURE_OBJECT),
    ("FUNCTION", ADS_DD_FUNCTION_OBJECT),
    ("TRIGGER", ADS_DD_TRIGGER_OBJECT),
    ("PACKAGE", ADS_DD_PACKAGE_OBJECT),
];
const TIMINGS: [(&str, u32); 4] = [
    ("BEFORE", ADS_TRIGTYPE_BEFORE),
    ("INSTEAD", ADS_TRIGTYPE_INSTEADOF),
    ("AFTER", ADS_TRIGTYPE_AFTER),
    ("CONFLICT", ADS_TRIGTYPE_CONFLICTON),
];
const EVENTS: [(&str, u32); 3] =
    [("INSERT", ADS_TRIGEVENT_INSERT), ("UPDATE", ADS_TRIGEVENT_UPDATE), ("DELETE", ADS_TRIGEVENT_DELETE)];

/// The SQL names of a type; how the vendor's dictionary spells it; how many sizes it has; and their default.
const PARAMETER_TYPES: [(&str, &str, usize, Option<u64>); 21] = [
    ("CHAR CHARACTER", "CHAR", 1, None),
    ("CICHAR CICHARACTER", "CICHAR", 1, None),
    ("VARCHAR VARCHARFOX", "VARCHARFOX", 1, None),
    ("NCHAR", "NCHAR", 1, None),
    ("NVARCHAR", "NVARCHAR", 1, None),
    ("RAW", "RAW", 1, None),
    ("VARBINARY VARBINARYFOX", "VARBINARYFOX", 1, None),
    ("NUMERIC DECIMAL", "Numeric", 2, None),
    ("DOUBLE", "DOUBLE", 1, Some(15)),
    ("CURDOUBLE", "CURDOUBLE", 1, Some(2)),
    ("INTEGER INT", "Integer", 0, None),
    ("SHORT SHORTINT", "SHORTINT", 0, None),
    ("MONEY", "Money", 0, None),
    ("LOGICAL", "LOGICAL", 0, None),
    ("DATE", "DATE", 0, None),
    ("TIME", "TIME", 0, None),
    ("TIMESTAMP", "TIMESTAMP", 0, None),
    ("MEMO", "Memo", 0, None),
    ("NMEMO", "NMEMO", 0, None),
    ("BLOB", "BINARY", 0, None),
    ("ROWVERSION", "Rowversion", 0, None),
];

impl<'a> Parser<'a> {
    pub(super) fn is_at_routine(&self) -> bool {
        self.look_up(&OBJECTS).is_some()
    }

    pub(super) fn drop_routine(&mut self) -> Result<Write<'a>> {
        self.routine_name().map(Write::DropRoutine)
    }

    #[inline(never)]
    pub(super) fn define_routine(&mut self, replaces: bool) -> Result<Write<'a>> {
        if replaces && (self.token.is("VIEW") || self.token.is("PACKAGE")) {
            return Err(self.expected("TABLE, PROCEDURE, FUNCTION or TRIGGER"));
        }
        let (mut name, mut comment) = (self.routine_name()?, &[][..]);
        let routine = match name.object_type {
            ADS_DD_VIEW_OBJECT => self.view()?,
            ADS_DD_PROCEDURE_OBJECT => self.procedure()?,
            ADS_DD_TRIGGER_OBJECT => {
                name.owner = self.expect("ON").and_then(|()| self.table_name())?.text;
                self.trigger()?
            }
            ADS_DD_FUNCTION_OBJECT if name.owner.is_empty() && functions::is_known(name.name) => {
                return Err(self.fault(AE_SQL_BAD_CREATE_FUNCTION, "A function of that name is built in"));
            }
            ADS_DD_FUNCTION_OBJECT => self.function(&mut comment)?,
            _ => {
                comment = self.description()?;
                Routine::Package
            }
        };
        Ok(Write::Define(self.arena.alloc(Definition { name, comment, replaces, routine })))
    }

    fn routine_name(&mut self) -> Result<RoutineName<'a>> {
        let object_type = self.one_of(&OBJECTS, "a kind of object")?;
        if object_type == ADS_DD_FUNCTION_OBJECT && self.token.class == Class::Quoted {
            return Err(self.expected("a name without quotes"));
        }
        let first = self.name("a name")?.text;
        let may_have_owner = matches!(object_type, ADS_DD_FUNCTION_OBJECT | ADS_DD_TRIGGER_OBJECT);
        let (owner, name) =
            if may_have_owner && self.accept(".")? { (first, self.name("a name")?.text) } else { (&[][..], first) };
        Ok(RoutineName { object_type, owner, name })
    }

    fn one_of(&mut self, words: &[(&str, u32)], what: &str) -> Result<u32> {
        let meaning = self.look_up(words).ok_or_else(|| self.expected(what))?;
        self.advance().map(|_| meaning)
    }

    /// Up to the current token.
    fn text_since(&self, start: usize) -> &'a [u8] {
        &self.text[start..if self.token.class == Class::End { self.text.len() } else { self.token.at }]
    }

    fn description(&mut self) -> Result<&'a [u8]> {
        if self.accept("DESCRIPTION")? { self.text_literal() } else { Ok(&[]) }
    }

    fn view(&mut self) -> Result<Routine<'a>> {
        self.expect("AS")?;
        let (start, query) = (self.token.at, self.query()?);
        match query.order {
            [first, ..] if query.selects[0].top.is_none() && query.limit.is_none() => {
                Err(Error::new(AE_SQL_UNEXPECTED_TOKEN, "A view takes ORDER BY only with TOP").at(first.expr.at))
            }
            _ => Ok(Routine::View(self.text_since(start).trim_ascii_end())),
        }
    }

    /// What lies between BEGIN and END, once it has been parsed.
    fn stored_script(&mut self, body: Body) -> Result<&'a [u8]> {
        let start = self.token.at + "BEGIN".len();
        self.expect("BEGIN")?;
        let around = (self.body, self.has_declarations, self.has_try);
        self.body = body;
        let script = self.nested(super::select::SUBQUERY_LEVELS, Self::declarations_and_steps)?;
        if body != Body::Function {
            crate::script::check_assignments(&script, script.body)?;
        }
        (self.body, self.has_declarations, self.has_try) = around;
        let text = self.text_since(start);
        self.expect("END").map(|()| text)
    }

    fn container(&mut self) -> Result<Container<'a>> {
        if !self.accept("FUNCTION")? {
            return self.stored_script(Body::Procedure).map(Container::Script);
        }
        let function = self.name("a function")?.text;
        self.expect("IN")?;
        let is_com = self.one_of(&[("LIBRARY", 0), ("COMLIBRARY", 1), ("ASSEMBLY", 1)], "LIBRARY")? == 1;
        Ok(Container::Library { is_com, function, library: self.table_name()?.text })
    }

    fn procedure(&mut self) -> Result<Routine<'a>> {
        let (mut inputs, mut outputs, mut has_varying_output) = (Vec::new(), Vec::new(), false);
        let mut names: Vec<(Name, bool)> = Vec::new();
        self.expect("(")?;
        while !self.token.is(")") && (names.is_empty() && !has_varying_output || self.accept(",")?) {
            if self.token.is("CURSOR") && self.following.is("VARYING") {
                has_varying_output = self.expect_all(&["CURSOR", "VARYING", "OUTPUT"]).map(|()| true)?;
                continue;
            }
            let (name, ty, is_output) = (self.name("a parameter")?, self.type_name()?, self.accept("OUTPUT")?);
            if names.iter().any(|(known, side)| name.is(known.text) && *side == is_output) {
                return Err(Error::new(AE_SQL_BAD_DECLARE, format!("{name} is declared twice")).at(name.at));
            }
            names.push((name, is_output));
            (if is_output { &mut outputs } else { &mut inputs }).extend(field_text(name, ty)?);
        }
        if has_varying_output && !outputs.is_empty() {
            return Err(self.fault(AE_SQL_BAD_PROCEDURE_ARGUMENTS, "VARYING OUTPUT must be the only output"));
        }
        self.expect(")")?;
        let [inputs, outputs] = [inputs, outputs].map(|text| &*self.arena.alloc_slice_copy(&text));
        Ok(Routine::Procedure { inputs, outputs, has_varying_output, container: self.container()? })
    }

    pub(super) fn function_parameters(&mut self) -> Result<&'a [(Name<'a>, TypeName<'a>)]> {
        if !self.token.is_name() {
            return Ok(&[]);
        }
        self.list(|parser| Ok((parser.name("a parameter")?, parser.type_name()?)))
    }

    fn function(&mut self, comment: &mut &'a [u8]) -> Result<Routine<'a>> {
        self.expect("(")?;
        let (start, declared) = (self.token.at, self.function_parameters()?);
        let parameters = self.text_since(start).trim_ascii_end();
        let result = self.expect_all(&[")", "RETURNS"]).and_then(|()| self.type_name())?;
        declared.iter().map(|&(_, ty)| ty).chain([result]).try_for_each(|ty| declared_type(ty).map(drop))?;
        let sizes: Vec<_> = result.arguments.iter().map(u64::to_string).collect();
        let sizes = if sizes.is_empty() { String::new() } else { format!(" ( {} )", sizes.join(", ")) };
        let returns = &*self.arena.alloc_slice_copy(&[result.name.text, sizes.as_bytes()].concat());
        *comment = self.description()?;
        let parameter_count = declared.len().try_into().unwrap_or(u16::MAX);
        Ok(Routine::Function { parameters, parameter_count, returns, script: self.stored_script(Body::Function)? })
    }

    fn trigger(&mut self) -> Result<Routine<'a>> {
        let timing = self.one_of(&TIMINGS, "BEFORE, INSTEAD OF, AFTER or CONFLICT")?;
        match timing {
            ADS_TRIGTYPE_INSTEADOF => self.expect("OF")?,
            ADS_TRIGTYPE_CONFLICTON => _ = self.accept("ON")?,
            _ => {}
        }
        let event = self.one_of(&EVENTS, "INSERT, UPDATE or DELETE")?;
        if !self.token.is("BEGIN") && !self.token.is("FUNCTION") {
            return Err(self.fault(AE_SQL_UNEXPECTED_TOKEN, "Expected BEGIN or FUNCTION"));
        }
        let container = self.container()?;
        let (mut priority, mut options) = (1, ADS_TRIGOPTIONS_DEFAULT);
        loop {
            match () {
                () if self.accept("PRIORITY")? => priority = self.count()?.try_into().unwrap_or(u32::MAX),
                () if !self.accept("NO")? => {
                    return Ok(Routine::Trigger { event, timing, priority, options, container });
                }
                () if self.accept("VALUES")? => options &= !ADS_TRIGOPTIONS_DEFAULT,
                () if self.accept("MEMOS")? => options &= !ADS_TRIGOPTIONS_WANT_MEMOS_AND_BLOBS,
                () => options |= self.expect("TRANSACTION").map(|()| ADS_TRIGOPTIONS_NO_TRANSACTION)?,
            }
        }
    }
}

/// As `AdsCreateTable` takes a field.
fn field_text(name: Name, ty: TypeName) -> Result<Vec<u8>> {
    let fault = |code, why: &str| Error::new(code, format!("Parameter {name} {why}")).at(name.at);
    if name.text.iter().any(|byte| b",;".contains(byte)) {
        return Err(fault(AE_SQL_BAD_COLUMN_NAME, "has a comma or a semicolon in its name"));
    }
    let known = PARAMETER_TYPES.iter().find(|known| known.0.split(' ').any(|word| ty.name.is(word.as_bytes())));
    let (_, spelling, count, usual) = known.ok_or_else(|| fault(AE_SQL_UNKNOWN_TYPE, "has an unknown type"))?;
    let sizes = if ty.arguments.is_empty() { usual.as_slice() } else { ty.arguments };
    if sizes.len() != *count {
        return Err(fault(AE_SQL_TYPE_ARGUMENT_COUNT, &format!("needs {count} numbers after its type")));
    }
    let sizes: String = sizes.iter().flat_map(|size| [",".to_owned(), size.to_string()]).collect();
    Ok([name.text, format!(",{spelling}{sizes};").as_bytes()].concat())
}
