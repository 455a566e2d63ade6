//! The properties of each kind of object, and where each is kept.

use apace_value::ace::*;

use crate::properties::Place::*;
use crate::properties::{CACHING, Place, name_of, number};
use crate::slot::{database as d, field as f, index, key as k, link, procedure as p, relation as r};
use crate::slot::{function, table as t, trigger as g, user as u, view as v};
use crate::{Definition, Kind, Model, Object, Property, resolved_path};

const fn text(id: u32, name: &'static str, place: Place) -> Definition {
    Definition { id, name, width: 0, takes_any_buffer: false, is_guarded: false, place }
}

const fn short(id: u32, name: &'static str, place: Place) -> Definition {
    Definition { width: 2, ..text(id, name, place) }
}

const fn long(id: u32, name: &'static str, place: Place) -> Definition {
    Definition { width: 4, ..text(id, name, place) }
}

impl Definition {
    const fn guarded(self) -> Self {
        Self { is_guarded: true, ..self }
    }

    const fn loose(self) -> Self {
        Self { takes_any_buffer: true, ..self }
    }
}

const NEVER_SET: Place = Computed(|_, _| None);
const ZERO: Place = Computed(|_, _| number(0u32));
const COMMENT: Definition = text(ADS_DD_COMMENT, "COMMENT", Comment);

const fn user_property(slot: usize) -> Definition {
    text(ADS_DD_USER_DEFINED_PROP, "USER_DEFINED_PROP", Raw(slot))
}

fn file(model: &Model, object: &Object) -> Option<Property> {
    Some(Property::File(model.file_of(object)))
}

fn folder(model: &Model, slot: usize) -> Option<Property> {
    Some(Property::Folder(resolved_path(model.folder(), model.database().text(slot))))
}

fn stored_folder(object: &Object, slot: usize) -> Option<Property> {
    Some(Property::Text(object.slots.text(slot).unwrap_or(b".\\").to_vec()))
}

fn permission_level(_: &Model, table: &Object) -> Option<Property> {
    let is = |option| u32::from(table.has_option(option));
    number(2 + is(ADS_DD_TABLE_STATIC_CURSOR_ONLY) - is(ADS_DD_TABLE_ALLOW_SEARCH_NRC))
}

/// A unique key of an ADI is a candidate key too.
fn key_options(model: &Model, key: &Object) -> Option<Property> {
    let options = key.number(k::OPTIONS);
    let is_adt = model.get(key.parent).ok()?.table_type() == apace_table::TableType::Adt;
    number(options | if is_adt && options & ADS_UNIQUE != 0 { ADS_CANDIDATE } else { 0 })
}

fn memberships(model: &Model, user: &Object) -> Option<Property> {
    let mut groups: Vec<_> = model.groups().filter(|group| model.is_member(user.id, group.0)).collect();
    groups.sort_by_key(|group| (group.0 < 0, group.0 != crate::PUBLIC));
    Some(Property::Text(groups.into_iter().map(|group| group.1).collect::<Vec<_>>().join(&b';')))
}

#[rustfmt::skip]
const DATABASE: &[Definition] = &[
    COMMENT,
    user_property(d::USER_PROPERTY),
    long(ADS_DD_VERSION, "", Number(d::LEVEL, Some(0))),
    short(ADS_DD_TRIGGERS_DISABLED, "TRIGGERS_DISABLED", Present(d::TRIGGERS_DISABLED)).guarded(),
    text(ADS_DD_DEFAULT_TABLE_PATH, "DEFAULT_TABLE_PATH", Computed(|model, _| folder(model, d::TABLE_PATH))),
    text(ADS_DD_TEMP_TABLE_PATH, "TEMP_TABLE_PATH", Computed(|model, _| folder(model, d::TEMPORARY_PATH))),
    text(ADS_DD_DEFAULT_TABLE_RELATIVE_PATH, "", Computed(|_, own| stored_folder(own, d::TABLE_PATH))),
    text(ADS_DD_TEMP_TABLE_RELATIVE_PATH, "", Computed(|_, own| stored_folder(own, d::TEMPORARY_PATH))),
    text(ADS_DD_ADMIN_PASSWORD, "ADMIN_PASSWORD", NEVER_SET),
    short(ADS_DD_LOG_IN_REQUIRED, "LOG_IN_REQUIRED", Absent(d::ANONYMOUS)).guarded(),
    short(ADS_DD_VERIFY_ACCESS_RIGHTS, "VERIFY_ACCESS_RIGHTS", Absent(d::TRUSTS_USERS)).guarded(),
    text(ADS_DD_ENCRYPT_TABLE_PASSWORD, "ENCRYPT_TABLE_PASSWORD", NEVER_SET).guarded(),
    short(ADS_DD_ENCRYPT_NEW_TABLE, "ENCRYPT_NEW_TABLE", Present(d::ENCRYPTS_NEW_TABLES)).guarded(),
    short(ADS_DD_ENCRYPT_INDEXES, "ENCRYPT_INDEXES", ZERO).guarded(),
    short(ADS_DD_ENCRYPTED, "", ZERO).guarded(),
    short(ADS_DD_ENABLE_INTERNET, "ENABLE_INTERNET", Number(d::INTERNET, Some(0))).guarded(),
    short(ADS_DD_INTERNET_SECURITY_LEVEL, "INTERNET_SECURITY_LEVEL", Number(d::INTERNET_LEVEL, Some(2))).guarded(),
    short(ADS_DD_MAX_FAILED_ATTEMPTS, "MAX_FAILED_ATTEMPTS", Number(d::MOST_FAILURES, Some(5))).guarded(),
    short(ADS_DD_ALLOW_ADSSYS_NET_ACCESS, "", ZERO).guarded(),
    short(ADS_DD_VERSION_MAJOR, "VERSION_MAJOR", Number(d::VERSION_MAJOR, Some(0))),
    short(ADS_DD_VERSION_MINOR, "VERSION_MINOR", Number(d::VERSION_MINOR, Some(0))),
    short(ADS_DD_LOGINS_DISABLED, "LOGINS_DISABLED", Number(d::LOGINS_DISABLED, Some(0))).guarded(),
    text(ADS_DD_LOGINS_DISABLED_ERRSTR, "LOGINS_DISABLED_MSG", Text(d::LOGINS_MESSAGE)).guarded(),
    text(ADS_DD_FTS_DELIMITERS, "FTS_DELIMITERS", Text(d::DELIMITERS)),
    text(ADS_DD_FTS_NOISE, "FTS_NOISE_WORDS", Text(d::NOISE)),
    text(ADS_DD_FTS_DROP_CHARS, "FTS_DROP_CHARS", Text(d::DROP_CHARACTERS)),
    text(ADS_DD_FTS_CONDITIONAL_CHARS, "FTS_CONDITIONAL_CHARS", Text(d::CONDITIONAL_CHARACTERS)),
    text(ADS_DD_QUERY_LOG_TABLE, "", NEVER_SET),
    short(ADS_DD_ENCRYPT_COMMUNICATION, "ENCRYPT_COMMUNICATION", Present(d::ENCRYPTS_TRAFFIC)).guarded(),
    short(ADS_DD_DISABLE_DLL_CACHING, "DISABLE_DLL_CACHING", Present(d::NO_LIBRARY_CACHE)).guarded(),
    long(ADS_DD_DATA_ENCRYPTION_TYPE, "", Number(d::CIPHER, Some(ADS_ENCRYPTION_RC4))).guarded(),
    long(ADS_DD_QUERY_VIA_ROOT, "", ZERO).guarded(),
];

#[rustfmt::skip]
const TABLE: &[Definition] = &[
    COMMENT,
    user_property(t::USER_PROPERTY),
    short(ADS_DD_TRIGGERS_DISABLED, "TRIGGERS_DISABLED", Present(t::TRIGGERS_DISABLED)).guarded(),
    text(ADS_DD_TABLE_VALIDATION_EXPR, "TABLE_VALIDATION_EXPR", Text(t::RULE)),
    text(ADS_DD_TABLE_VALIDATION_MSG, "TABLE_VALIDATION_MSG", Text(t::MESSAGE)),
    text(ADS_DD_TABLE_PRIMARY_KEY, "TABLE_PRIMARY_KEY", Computed(|model, own| name_of(model, own.primary_key()))),
    short(ADS_DD_TABLE_AUTO_CREATE, "TABLE_AUTO_CREATE", Absent(t::NO_AUTO_CREATE)).guarded(),
    short(ADS_DD_TABLE_TYPE, "", Computed(|_, own| number(own.table_type() as u16))),
    text(ADS_DD_TABLE_PATH, "", Computed(file)).guarded(),
    text(ADS_DD_TABLE_RELATIVE_PATH, "", Text(t::PATH)).guarded(),
    short(ADS_DD_TABLE_FIELD_COUNT, "", Number(t::FIELD_COUNT, Some(0))).loose(),
    long(ADS_DD_TABLE_RI_GRAPH, "", Number(t::GRAPH, Some(0))),
    long(ADS_DD_TABLE_OBJ_ID, "", Computed(|_, own| number(own.id as u32))),
    text(ADS_DD_TABLE_RI_XY, "TABLE_RI_XY", Raw(t::PLACE_IN_DIAGRAM)),
    short(ADS_DD_TABLE_IS_RI_PARENT, "", Computed(|model, own| number(model.relations().any(|rule| rule.parent == own.id)))).guarded(),
    short(ADS_DD_TABLE_CHAR_TYPE, "", Computed(|_, own| number(if own.has_option(ADS_DD_TABLE_IS_OEM) { ADS_OEM } else { ADS_ANSI }))),
    text(ADS_DD_TABLE_DEFAULT_INDEX, "TABLE_DEFAULT_INDEX", Text(t::DEFAULT_INDEX)),
    short(ADS_DD_TABLE_ENCRYPTION, "TABLE_ENCRYPTION", Bit(ADS_DD_TABLE_ENCRYPTED)),
    short(ADS_DD_TABLE_MEMO_BLOCK_SIZE, "TABLE_MEMO_BLOCK_SIZE", Number(t::MEMO_SIZE, None)).guarded(),
    short(ADS_DD_TABLE_PERMISSION_LEVEL, "TABLE_PERMISSION_LEVEL", Computed(permission_level)).guarded(),
    long(ADS_DD_TABLE_TRIGGER_TYPES, "", Number(t::TRIGGER_TYPES, None)).loose(),
    long(ADS_DD_TABLE_TRIGGER_OPTIONS, "", Number(t::TRIGGER_OPTIONS, None)).loose(),
    short(ADS_DD_TABLE_CACHING, "TABLE_CACHING", Computed(|_, own| number(CACHING.iter().position(|&bit| own.has_option(bit)).map_or(0, |nth| nth as u32 + 1)))),
    short(ADS_DD_TABLE_TXN_FREE, "TABLE_TRANS_FREE", Bit(ADS_DD_TABLE_IGNORES_TRANS)),
    short(ADS_DD_TABLE_WEB_DELTA, "", ZERO),
];

const FIELD: &[Definition] = &[
    COMMENT,
    user_property(f::USER_PROPERTY),
    text(ADS_DD_FIELD_DEFAULT_VALUE, "FIELD_DEFAULT_VALUE", Text(f::DEFAULT)),
    short(ADS_DD_FIELD_CAN_NULL, "FIELD_CAN_BE_NULL", Absent(f::NOT_NULL)),
    text(ADS_DD_FIELD_MIN_VALUE, "FIELD_MIN_VALUE", Text(f::MINIMUM)),
    text(ADS_DD_FIELD_MAX_VALUE, "FIELD_MAX_VALUE", Text(f::MAXIMUM)),
    text(ADS_DD_FIELD_VALIDATION_MSG, "FIELD_VALIDATION_MSG", Text(f::MESSAGE)),
    text(ADS_DD_FIELD_DEFINITION, "", Raw(f::SHAPE)),
    short(ADS_DD_FIELD_TYPE, "", Computed(|_, own| number(own.shape()[0]))),
    short(ADS_DD_FIELD_LENGTH, "", Computed(|_, own| number(own.shape()[1]))),
    short(ADS_DD_FIELD_DECIMAL, "", Computed(|_, own| number(own.shape()[2]))),
    long(ADS_DD_FIELD_NUM, "", Computed(|_, own| number(own.info1? as u32))),
    long(ADS_DD_FIELD_OPTIONS, "", Number(f::OPTIONS, Some(0))),
];

const KEY: &[Definition] = &[
    COMMENT,
    text(ADS_DD_INDEX_FILE_NAME, "", Computed(|model, own| name_of(model, own.info1))),
    text(ADS_DD_INDEX_EXPRESSION, "", Text(k::EXPRESSION)),
    text(ADS_DD_INDEX_CONDITION, "", Text(k::CONDITION)),
    long(ADS_DD_INDEX_OPTIONS, "", Computed(key_options)),
    short(ADS_DD_INDEX_KEY_LENGTH, "", Number(k::LENGTH, None)),
    short(ADS_DD_INDEX_KEY_TYPE, "", Number(k::TYPE, None)),
    short(ADS_DD_INDEX_FTS_MIN_LENGTH, "", Number(k::SHORTEST_WORD, None)),
    text(ADS_DD_INDEX_FTS_DELIMITERS, "", Text(k::DELIMITERS)),
    text(ADS_DD_INDEX_FTS_NOISE, "", Text(k::NOISE)),
    text(ADS_DD_INDEX_FTS_DROP_CHARS, "", Text(k::DROP_CHARACTERS)),
    text(ADS_DD_INDEX_FTS_CONDITIONAL_CHARS, "", Text(k::CONDITIONAL_CHARACTERS)),
    text(ADS_DD_INDEX_COLLATION, "", Text(k::COLLATION)),
];

const INDEX_FILE: &[Definition] = &[
    text(ADS_DD_INDEX_FILE_PATH, "", Computed(file)).guarded(),
    long(ADS_DD_INDEX_FILE_PAGESIZE, "", Number(index::PAGE_SIZE, None)),
    text(ADS_DD_INDEX_FILE_RELATIVE_PATH, "", Text(index::PATH)).guarded(),
    long(ADS_DD_INDEX_FILE_TYPE, "", Computed(|_, own| number(own.info1? as u32))),
];

const RELATION: &[Definition] = &[
    long(ADS_DD_RI_PARENT_GRAPH, "", Computed(|_, own| number(own.info1? as u32))).loose(),
    text(ADS_DD_RI_PRIMARY_TABLE, "", NameAt(r::PARENT)),
    text(ADS_DD_RI_PRIMARY_INDEX, "", NameAt(r::PARENT_KEY)),
    text(ADS_DD_RI_FOREIGN_TABLE, "", NameAt(r::CHILD)),
    text(ADS_DD_RI_FOREIGN_INDEX, "", NameAt(r::CHILD_KEY)),
    Definition { width: 1, ..text(ADS_DD_RI_UPDATERULE, "", Number(r::ON_UPDATE, None)) }.loose(),
    Definition { width: 1, ..text(ADS_DD_RI_DELETERULE, "", Number(r::ON_DELETE, None)) }.loose(),
    text(ADS_DD_RI_NO_PKEY_ERROR, "", Text(r::ORPHAN_MESSAGE)),
    text(ADS_DD_RI_CASCADE_ERROR, "", Text(r::CASCADE_MESSAGE)),
];

const VIEW: &[Definition] = &[
    COMMENT,
    short(ADS_DD_TRIGGERS_DISABLED, "TRIGGERS_DISABLED", Present(v::TRIGGERS_DISABLED)).guarded(),
    text(ADS_DD_VIEW_STMT, "VIEW_STMT", Text(v::SQL)).guarded(),
    short(ADS_DD_VIEW_STMT_LEN, "", Number(v::LENGTH, None)).guarded(),
    long(ADS_DD_VIEW_TRIGGER_TYPES, "", Number(v::TRIGGER_TYPES, None)).loose(),
    long(ADS_DD_VIEW_TRIGGER_OPTIONS, "", Number(v::TRIGGER_OPTIONS, None)).loose(),
];

const PROCEDURE: &[Definition] = &[
    COMMENT,
    text(ADS_DD_PROC_INPUT, "PROC_INPUT", Text(p::INPUTS)),
    text(ADS_DD_PROC_OUTPUT, "PROC_OUTPUT", Text(p::OUTPUTS)),
    text(ADS_DD_PROC_DLL_NAME, "PROC_DLL_NAME", Text(p::LIBRARY)).guarded(),
    text(ADS_DD_PROC_DLL_FUNCTION_NAME, "PROC_DLL_FUNCTION_NAME", Text(p::FUNCTION)).guarded(),
    long(ADS_DD_PROC_INVOKE_OPTION, "", Number(p::INVOCATION, None)).loose(),
    text(ADS_DD_PROC_SCRIPT, "PROC_SCRIPT", Text(p::SCRIPT)).guarded(),
];

const FUNCTION: &[Definition] = &[
    COMMENT,
    text(ADS_DD_FUNCTION_INPUT, "", Text(function::PARAMETERS)),
    text(ADS_DD_FUNCTION_OUTPUT, "", Text(function::RETURNS)),
    text(ADS_DD_FUNCTION_SCRIPT, "", Text(function::SCRIPT)).guarded(),
];

const TRIGGER: &[Definition] = &[
    COMMENT,
    short(ADS_DD_TRIGGERS_DISABLED, "TRIGGERS_DISABLED", Present(g::DISABLED)),
    long(ADS_DD_TRIG_TABLEID, "", Computed(|_, own| number(own.parent as u32))),
    long(ADS_DD_TRIG_EVENT_TYPE, "TRIG_EVENT_TYPE", Number(g::EVENT, None)),
    long(ADS_DD_TRIG_TRIGGER_TYPE, "TRIG_TRIGGER_TYPE", Number(g::TIMING, None)),
    long(ADS_DD_TRIG_CONTAINER_TYPE, "TRIG_CONTAINER_TYPE", Number(g::CONTAINER_TYPE, None)),
    text(ADS_DD_TRIG_CONTAINER, "TRIG_CONTAINER", Text(g::CONTAINER)).guarded(),
    text(ADS_DD_TRIG_FUNCTION_NAME, "TRIG_FUNCTION_NAME", Text(g::FUNCTION)).guarded(),
    long(ADS_DD_TRIG_PRIORITY, "TRIG_PRIORITY", Number(g::PRIORITY, None)),
    long(ADS_DD_TRIG_OPTIONS, "TRIG_OPTIONS", Number(g::OPTIONS, None)),
    text(ADS_DD_TRIG_TABLENAME, "", Computed(|model, own| name_of(model, Some(own.parent)))),
];

const USER: &[Definition] = &[
    COMMENT,
    user_property(u::USER_PROPERTY),
    short(ADS_DD_ENABLE_INTERNET, "ENABLE_INTERNET", Number(u::INTERNET, Some(0))),
    short(ADS_DD_LOGINS_DISABLED, "LOGINS_DISABLED", Number(u::DISABLED, Some(0))),
    text(ADS_DD_USER_PASSWORD, "USER_PASSWORD", NEVER_SET),
    text(ADS_DD_USER_GROUP_MEMBERSHIP, "", Computed(memberships)),
    short(ADS_DD_REQUIRE_OLD_PASSWORD, "REQUIRE_OLD_PASSWORD", Absent(u::WAIVES_OLD_PASSWORD)),
];

const LINK: &[Definition] = &[
    text(
        ADS_DD_LINK_PATH,
        "",
        Computed(|model, own| Some(Property::File(resolved_path(model.folder(), own.text(link::PATH))))),
    )
    .guarded(),
    long(ADS_DD_LINK_OPTIONS, "", Computed(|_, own| number(own.info1? as u32))),
    text(ADS_DD_LINK_USERNAME, "", Text(link::USER)).guarded(),
    text(ADS_DD_LINK_RELATIVE_PATH, "", Text(link::PATH)).guarded(),
];

impl Kind {
    pub(crate) fn properties(self) -> &'static [Definition] {
        match self {
            Self::Database => DATABASE,
            Self::Table => TABLE,
            Self::Field => FIELD,
            Self::Key => KEY,
            Self::IndexFile => INDEX_FILE,
            Self::Relation => RELATION,
            Self::View => VIEW,
            Self::Procedure => PROCEDURE,
            Self::Function => FUNCTION,
            Self::Trigger => TRIGGER,
            Self::User => USER,
            Self::Link => LINK,
            Self::Group => const { &[COMMENT, user_property(crate::slot::group::USER_PROPERTY)] },
            Self::Package => &[COMMENT],
            Self::Permission | Self::Unknown => &[],
        }
    }
}
