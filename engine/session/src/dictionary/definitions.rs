//! CREATE, ALTER and DROP of views, procedures, functions, packages and triggers.

use apace_dictionary::slot::procedure::INVOCATION;
use apace_dictionary::{Body, DATABASE, Function, Id, Kind, Model, Object, Procedure, Trigger};
use apace_table::{Container, Definition, Routine, RoutineName};
use apace_value::Result;
use apace_value::ace::*;

use super::Database;
use super::objects::bad_type;

impl Database {
    pub(crate) fn define(&self, definition: &Definition) -> Result<()> {
        match definition.routine {
            Routine::View(sql) => self.add_view(definition.name.name, definition.comment, sql),
            Routine::Package => self.change(|model| self.defined(model, definition).map(drop)),
            Routine::Procedure { inputs, outputs, has_varying_output, container } => self.change(|model| {
                let body = body(container, [ADS_STORED_PROC, ADS_COMSTORED_PROC]);
                let procedure = Procedure { inputs: inputs.to_vec(), outputs: outputs.to_vec(), body };
                let procedure = super::routines::checked_procedure(model, procedure)?;
                let object = self.defined(model, definition)?;
                procedure.store(object);
                if has_varying_output {
                    object.slots.set_long(INVOCATION, object.number(INVOCATION) | ADS_PROC_VARYING_OUTPUT);
                }
                Ok(())
            }),
            Routine::Function { parameters, parameter_count, returns, script } => self.change(|model| {
                let [parameters, returns, script] = [parameters, returns, script].map(<[u8]>::to_vec);
                let function = Function { returns, parameters, parameter_count, script };
                self.defined(model, definition).map(|object| function.store(object))
            }),
            Routine::Trigger { event, timing, priority, options, container } => {
                let body = body(container, [ADS_TRIG_WIN32DLL, ADS_TRIG_COM]);
                let (trigger, name) = (Trigger { event, timing, priority, options, body }, definition.name);
                if !definition.replaces {
                    return self.add_trigger(name.name, name.owner, definition.comment, &trigger);
                }
                self.change(|model| {
                    self.require_create(model, Kind::Procedure)?;
                    let id = self.defined(model, definition)?.id;
                    super::routines::store_trigger(model, id, &trigger)
                })
            }
        }
    }

    /// A new object, or the one that is altered.
    fn defined<'m>(&self, model: &'m mut Model, definition: &Definition) -> Result<&'m mut Object> {
        let (&Definition { name, comment, replaces, .. }, (parent, kind)) =
            (definition, place(model, definition.name)?);
        if replaces {
            let object = model.find_in(parent, kind, name.name)?;
            self.require_alter(model, object)?;
            let object = model.get_mut(object.id)?;
            if kind == Kind::Function {
                object.comment = comment.to_vec();
            }
            Ok(object)
        } else if parent == DATABASE {
            self.add(model, kind, name.name, comment)
        } else {
            self.require_create(model, kind)?;
            self.require(model, model.get(parent)?, ADS_PERMISSION_ALTER)?;
            model.add(parent, kind, name.name, comment)
        }
    }

    pub(crate) fn drop_routine(&self, name: RoutineName) -> Result<()> {
        self.change(|model| {
            let (parent, kind) = place(model, name)?;
            let object = model.find_in(parent, kind, name.name)?;
            match parent {
                DATABASE => self.require(model, object, ADS_PERMISSION_DROP)?,
                _ => self.require_alter(model, object)?,
            }
            model.remove(object.id);
            Ok(())
        })
    }
}

fn place(model: &Model, name: RoutineName) -> Result<(Id, Kind)> {
    let kind = Kind::from_number(name.object_type).ok_or_else(|| bad_type(name.object_type))?;
    let parent = match kind {
        _ if name.owner.is_empty() => DATABASE,
        Kind::Trigger => super::tables::find(model, name.owner)?.id,
        _ => model.find(Kind::Package, name.owner)?.id,
    };
    Ok((parent, kind))
}

/// `kinds` are the numbers for a plain library and a COM one.
fn body(container: Container, kinds: [u32; 2]) -> Body {
    match container {
        Container::Script(script) => Body::Script(script.to_vec()),
        Container::Library { is_com, library, function } => {
            Body::External { kind: kinds[usize::from(is_com)], library: library.to_vec(), function: function.to_vec() }
        }
    }
}
