//! Views, stored procedures, functions and triggers, as they are stored.

use apace_value::{Error, Result, ace};

use crate::model::bad_name;
use crate::slot::{database, function, procedure, table, trigger, view};
use crate::{Id, Kind, Model, Object, shown};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Body {
    Script(Vec<u8>),
    /// `kind` is the procedure's invoke option, or the trigger's container type.
    External {
        kind: u32,
        library: Vec<u8>,
        function: Vec<u8>,
    },
}

impl Body {
    pub fn of_procedure(invocation: u32, container: &[u8], function: &[u8]) -> Self {
        Self::new(invocation & ace::ADS_SCRIPT_PROC != 0, invocation, container, function)
    }

    pub fn of_trigger(container_type: u32, container: &[u8], function: &[u8]) -> Self {
        Self::new(container_type == ace::ADS_TRIG_SCRIPT, container_type, container, function)
    }

    fn new(is_script: bool, kind: u32, container: &[u8], function: &[u8]) -> Self {
        match is_script {
            true => Self::Script(container.to_vec()),
            false => Self::External { kind, library: container.to_vec(), function: function.to_vec() },
        }
    }

    /// The SQL to run for that object. Fails for code in a library.
    pub fn script(&self, owner: &Object) -> Result<&[u8]> {
        match self {
            Self::Script(script) => Ok(script),
            Self::External { library, .. } => Err(Error::new(
                ace::AE_NOT_IMPLEMENTED,
                format!("The {owner} is in the external library {}, which Apace does not run.", shown(library)),
            )),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Procedure {
    /// As `AdsCreateTable` takes fields: `sku,CHAR,6;qty,Integer;`. Either may be empty.
    pub inputs: Vec<u8>,
    pub outputs: Vec<u8>,
    pub body: Body,
}

impl Procedure {
    pub fn of(object: &Object) -> Self {
        let text = |slot| object.text(slot).to_vec();
        let body = match object.number(procedure::INVOCATION) {
            kind if kind & ace::ADS_SCRIPT_PROC != 0 => Body::Script(text(procedure::SCRIPT)),
            kind => Body::External { kind, library: text(procedure::LIBRARY), function: text(procedure::FUNCTION) },
        };
        Self { inputs: text(procedure::INPUTS), outputs: text(procedure::OUTPUTS), body }
    }

    pub fn store(&self, Object { slots, .. }: &mut Object) {
        let (kind, [library, function, script]): (_, [&[u8]; 3]) = match &self.body {
            Body::Script(script) => (ace::ADS_SCRIPT_PROC, [b"", b"", script]),
            Body::External { kind, library, function } => (*kind, [library, function, b""]),
        };
        slots.set_text(procedure::INPUTS, &self.inputs);
        slots.set_text(procedure::OUTPUTS, &self.outputs);
        slots.set_text(procedure::LIBRARY, library);
        slots.set_text(procedure::FUNCTION, function);
        slots.set_long(procedure::INVOCATION, kind);
        slots.set_text(procedure::SCRIPT, script);
    }
}

/// Its parent is the database or a package.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// As SQL, in the vendor's spelling: `CHAR ( 20 )`.
    pub returns: Vec<u8>,
    /// As SQL: `a INTEGER,b INTEGER`.
    pub parameters: Vec<u8>,
    pub parameter_count: u16,
    pub script: Vec<u8>,
}

impl Function {
    pub fn of(object: &Object) -> Self {
        let [returns, parameters, script] =
            [function::RETURNS, function::PARAMETERS, function::SCRIPT].map(|slot| object.text(slot).to_vec());
        Self { returns, parameters, parameter_count: object.info2.unwrap_or(0) as u16, script }
    }

    pub fn store(&self, object: &mut Object) {
        object.info2 = Some(self.parameter_count.into());
        object.slots.set_text(function::RETURNS, &self.returns);
        object.slots.set_text(function::PARAMETERS, &self.parameters);
        object.slots.set_text(function::SCRIPT, &self.script);
    }
}

/// Its parent is a table or a view. The numbers are the API's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trigger {
    pub event: u32,
    pub timing: u32,
    pub priority: u32,
    pub options: u32,
    pub body: Body,
}

impl Trigger {
    pub fn of(object: &Object) -> Self {
        let kind = object.number(trigger::CONTAINER_TYPE);
        let body = Body::of_trigger(kind, object.text(trigger::CONTAINER), object.text(trigger::FUNCTION));
        let [event, timing, priority, options] =
            [trigger::EVENT, trigger::TIMING, trigger::PRIORITY, trigger::OPTIONS].map(|slot| object.number(slot));
        Self { event, timing, priority, options, body }
    }

    pub fn store(&self, object: &mut Object) -> Result<()> {
        if self.type_bit().is_none() {
            let detail = format!("No trigger has event {} and type {}.", self.event, self.timing);
            return Err(Error::new(ace::AE_INVALID_OPTION, detail));
        }
        let (kind, container, function) = match &self.body {
            Body::Script(script) => (ace::ADS_TRIG_SCRIPT, script, &[][..]),
            Body::External { kind, library, function } => (*kind, library, &function[..]),
        };
        object.info1 = Some(object.parent);
        let slots = &mut object.slots;
        slots.set_long(trigger::EVENT, self.event);
        slots.set_long(trigger::TIMING, self.timing);
        slots.set_long(trigger::CONTAINER_TYPE, kind);
        slots.set_text(trigger::CONTAINER, container);
        slots.set_text(trigger::FUNCTION, function);
        slots.set_long(trigger::PRIORITY, self.priority);
        slots.set_long(trigger::OPTIONS, self.options);
        Ok(())
    }

    /// Its bit in the summary that its table keeps.
    pub(crate) fn type_bit(&self) -> Option<u32> {
        match (self.event, self.timing) {
            (1..=3, 1 | 2 | 4) => Some(self.timing << (3 * (self.event - 1))),
            (ace::ADS_TRIGEVENT_UPDATE, ace::ADS_TRIGTYPE_CONFLICTON) => Some(ace::ADS_CONFLICTON_UPDATE_TRIG),
            (ace::ADS_TRIGEVENT_DELETE, ace::ADS_TRIGTYPE_CONFLICTON) => Some(ace::ADS_CONFLICTON_DELETE_TRIG),
            _ => None,
        }
    }
}

impl Object {
    pub fn set_view_sql(&mut self, sql: &[u8]) {
        self.slots.set_text(view::SQL, sql);
        self.slots.set_short(view::LENGTH, (sql.len() + 1) as u16);
    }

    /// The slot that, while it is there, disables this trigger, or all of this table, view or database.
    pub fn trigger_switch(&self) -> Option<usize> {
        match self.kind {
            Kind::Database => Some(database::TRIGGERS_DISABLED),
            Kind::Table => Some(table::TRIGGERS_DISABLED),
            Kind::View => Some(view::TRIGGERS_DISABLED),
            Kind::Trigger => Some(trigger::DISABLED),
            _ => None,
        }
    }
}

impl Model {
    /// Those of a table or view that are not disabled, in the order in which they fire.
    pub fn enabled_triggers(&self, owner: Id) -> Vec<&Object> {
        let is_on = |object: &Object| object.trigger_switch().is_some_and(|switch| !object.slots.has(switch));
        let may_fire = is_on(self.database()) && self.get(owner).is_ok_and(is_on);
        let mut found: Vec<_> = self.children(owner, Kind::Trigger).filter(|found| may_fire && is_on(found)).collect();
        found.sort_by_key(|found| found.number(trigger::PRIORITY));
        found
    }

    /// By `table::name`.
    pub fn find_trigger(&self, name: &[u8]) -> Result<&Object> {
        let (owner, name) = qualified(name)
            .ok_or_else(|| bad_name(format!("Name the trigger with its table: table::{}.", shown(name))))?;
        self.find_in(self.table_or_view(owner)?.id, Kind::Trigger, name)
    }

    /// By its name, or by `:package::name`.
    pub fn find_function(&self, name: &[u8]) -> Result<&Object> {
        match name.strip_prefix(b":").and_then(qualified) {
            Some((package, name)) => self.find_in(self.find(Kind::Package, package)?.id, Kind::Function, name),
            None => self.find(Kind::Function, name),
        }
    }
}

fn qualified(name: &[u8]) -> Option<(&[u8], &[u8])> {
    name.windows(2).position(|pair| pair == b"::").map(|at| (&name[..at], &name[at + 2..]))
}
