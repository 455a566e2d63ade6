//! The frames of the wire protocol. An input is the number of a stage, and what a client sends after its login.
//!
//! Its requests go to a server's session that has a table, an index and a statement open. In place of a handle, an input
//! has its place among those that the session has given out.

use std::rc::Rc;
use std::sync::LazyLock;

use abi_gen::{Direction, Param, Route, Spec, Type};
use apace_calls::export;
use apace_remote::protocol::{
    self, Ahead, Call, Earlier, Kind, Reply, Request, Response, Shape, Task, Value, Wishes, Work,
};
use apace_remote::read_frame;
use apace_remote::server::{Guest, Service};
use apace_session::{Caller, fence};
use apace_value::ace::*;
use fastrand::Rng;

use super::texts::TABLES;
use crate::stage::compat_tests;
use crate::{Scratch, Target};

const LONGEST_FRAME: u32 = 1 << 20;
const MOST_REQUESTS: usize = 16;
const CONNECTION: u32 = 0;
const TABLE: u32 = 1;
const STATEMENT: u32 = 2;
const INDEX: u32 = 3;
const TEXTS: [&str; 9] =
    ["NAME", "AMT>0", "NOTE", "t", "new", "", "SELECT * FROM t WHERE AMT>:a", "01/02/1990", "N,C,5"];

pub static FRAMES: Target = Target {
    name: "frames",
    seeds: || (0..4).zip(0..).flat_map(|(stage, seed)| seeds(stage, &mut Rng::with_seed(seed))).collect(),
    prepare: || _ = (LazyLock::force(&TABLES), LazyLock::force(&SPEC)),
    damage: |input, random| input.extend(request(&SPEC.functions[random.usize(..SPEC.functions.len())], random)),
    body: run,
};

/// With only the functions that a server takes.
static SPEC: LazyLock<Spec> = LazyLock::new(|| {
    let mut spec = Spec::load(compat_tests().join("../spec")).unwrap();
    spec.functions.retain(|function| !matches!(function.route, Route::Here | Route::Memo));
    spec
});

fn seeds(stage: u8, random: &mut Rng) -> Vec<Vec<u8>> {
    SPEC.functions.iter().map(|function| [vec![stage], request(function, random)].concat()).collect()
}

fn plausible(param: &Param, has_length: bool, random: &mut Rng) -> Value {
    let is = |word| param.name.contains(word);
    match (&param.ty, param.direction) {
        (Type::Handle, _) if is("Bookmark") => Value::Number(2),
        (Type::Handle, _) if is("Conn") || is("Dict") => Value::Handle(CONNECTION),
        (Type::Handle, _) if is("Statement") => Value::Handle(STATEMENT),
        (Type::Handle, _) => Value::Handle(if is("Index") || is("Obj") && random.bool() { INDEX } else { TABLE }),
        (Type::Field, _) => Value::Number(random.i64(1..8)),
        (Type::Scalar(_), _) | (Type::Ptr(_), Direction::InOut) => {
            Value::Number([0, 1, 1, 2, 3, -1, 1 << 31][random.usize(..7)])
        }
        (Type::Ptr(_), _) => Value::Out,
        (_, Direction::In) => TEXTS[random.usize(..TEXTS.len())].as_bytes().into(),
        _ => Value::Buffer { exists: true, capacity: Some(if has_length { random.u32(..300) } else { 512 }) },
    }
}

fn request(function: &abi_gen::Function, random: &mut Rng) -> Vec<u8> {
    let params = function.params.as_deref().unwrap_or_default();
    let values = abi_gen::routes::grouped(params).map(|(at, has_length)| plausible(&params[at], has_length, random));
    let call = Call { ordinal: function.ordinal, values: values.collect() };
    let ahead = Some(Ahead { order: [TABLE, INDEX][random.usize(..2)], is_forward: random.bool(), rows: 9 });
    let questions = if matches!(function.route, Route::Count | Route::Rank | Route::Place) {
        vec![call.clone()]
    } else {
        Vec::new()
    };
    let mut earlier = vec![Earlier::Step { table: TABLE, nth: random.u32(..3) }];
    earlier.extend((function.route == Route::Set).then(|| Earlier::Setter(call.clone())));
    let wishes = Wishes { ahead, questions, memo_fields: vec![6], progress: random.bool() };
    protocol::encode(&Request::Work(Work { settings: None, earlier, task: Task::Call(call), wishes }))
}

struct Session {
    service: Box<dyn Service>,
    /// All but the indexes, which come with their table.
    handles: Vec<u32>,
}

impl Session {
    fn send(&mut self, work: Work) -> Reply {
        let reply = self.service.work(work, Rc::new(|_| false));
        let answers = reply.foreseen.iter().flat_map(|foreseen| foreseen.answers.iter().flatten());
        for failure in answers.chain([&reply.answer]).flat_map(|answer| &answer.failure) {
            assert!(!failure.detail.contains("Internal error in"), "{failure:?}");
        }
        self.handles.extend(reply.opened.iter().filter(|own| !matches!(own.kind, Kind::Index)).map(|own| own.handle));
        reply
    }

    fn call(&mut self, export: export::Export, values: Vec<Value>) -> Reply {
        let task = Task::Call(Call { ordinal: export.ordinal, values });
        let reply = self.send(Work { settings: None, earlier: Vec::new(), task, wishes: Wishes::default() });
        assert_eq!(reply.answer.failure, None);
        reply
    }

    fn with_real_handles(&self, mut work: Work) -> Work {
        let replace = |handle: &mut u32| *handle = self.handles.get(*handle as usize).copied().unwrap_or(*handle);
        let in_call = |call: &mut Call| {
            call.values
                .iter_mut()
                .filter_map(|value| if let Value::Handle(own) = value { Some(own) } else { None })
                .for_each(replace)
        };
        for earlier in &mut work.earlier {
            match earlier {
                Earlier::Step { table, .. } => replace(table),
                Earlier::Setter(call) => in_call(call),
            }
        }
        match &mut work.task {
            Task::Memo { table, .. } => replace(table),
            Task::Call(call) => in_call(call),
        }
        work.wishes.questions.iter_mut().for_each(in_call);
        work.wishes.ahead.iter_mut().for_each(|ahead| replace(&mut ahead.order));
        work
    }
}

fn run(scratch: &Scratch, input: &[u8]) {
    let [nth, frames @ ..] = input else { return };
    // A client decodes too.
    _ = read_frame::<Response>(&mut &*frames, LONGEST_FRAME, &mut Vec::new());
    protocol::decode::<Shape>(frames).map(Shape::decode);
    let (mut rest, mut body) = (frames, Vec::new());
    let requests: Vec<Request> =
        std::iter::from_fn(|| read_frame(&mut rest, LONGEST_FRAME, &mut body).ok()).take(MOST_REQUESTS).collect();
    let Some(stage) = TABLES.get(usize::from(*nth)).filter(|_| !requests.is_empty()) else { return };

    stage.put_in(scratch.path());
    let (settings, mounts, program) = Default::default();
    Caller { settings, mounts, working_folder: scratch.path().into(), program, pointer_size: 4 }.install();
    fence::confine_to(scratch.path(), &[]);
    let mut session = Session { service: apace_calls::served::start(Guest { most_handles: 100 }), handles: Vec::new() };
    session.call(export::AdsConnect, vec![b"."[..].into(), Value::Out]);
    let (connection, watched) = (Value::Handle(session.handles[0]), session.service.connection().unwrap());
    scratch.when_slow(move || watched.cancel());
    let options = [stage.table_type as u32, ADS_ANSI, ADS_PROPRIETARY_LOCKING, ADS_IGNORERIGHTS, ADS_SHARED]
        .map(|own| Value::Number(own.into()));
    let names = [connection.clone(), stage.main.as_bytes().into(), Value::Null(0)];
    let opened = session.call(export::AdsOpenTable, [&names[..], &options, &[Value::Out]].concat()).opened;
    session.call(export::AdsCreateSQLStatement, vec![connection, Value::Out]);
    session.handles.push(opened.last().unwrap().handle);
    for request in requests {
        if let Request::Work(work) = request {
            session.send(session.with_real_handles(work));
        }
    }
}
