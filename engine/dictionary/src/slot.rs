//! The numbers of the slots, for each kind of object.

pub mod database {
    /// Enciphered, and the same in every dictionary.
    pub const SEAL: usize = 0;
    /// Enciphered. It changes with the administrator's password.
    pub const PASSWORD: usize = 1;
    pub const TABLE_PATH: usize = 2;
    pub const TEMPORARY_PATH: usize = 3;
    /// Enciphered, and absent if a login is required.
    pub const ANONYMOUS: usize = 4;
    /// Absent if rights are verified.
    pub const TRUSTS_USERS: usize = 5;
    pub const ENCRYPTS_NEW_TABLES: usize = 6;
    pub const INTERNET: usize = 7;
    pub const INTERNET_LEVEL: usize = 8;
    pub const MOST_FAILURES: usize = 9;
    pub const LEVEL: usize = 11;
    pub const VERSION_MAJOR: usize = 12;
    pub const VERSION_MINOR: usize = 13;
    pub const LOGINS_DISABLED: usize = 14;
    pub const LOGINS_MESSAGE: usize = 15;
    pub const LEAST_RELEASE: usize = 17;
    pub const USER_PROPERTY: usize = 18;
    pub const DELIMITERS: usize = 19;
    pub const NOISE: usize = 20;
    pub const DROP_CHARACTERS: usize = 21;
    pub const CONDITIONAL_CHARACTERS: usize = 22;
    pub const ENCRYPTS_TRAFFIC: usize = 25;
    pub const NO_LIBRARY_CACHE: usize = 26;
    pub const TRIGGERS_DISABLED: usize = 27;
    pub const CIPHER: usize = 28;
    /// Apace's own: which security file belongs to the dictionary, and a count of its changes.
    pub const SECURITY: usize = 60;
}

pub mod table {
    pub const PATH: usize = 0;
    pub const NO_AUTO_CREATE: usize = 1;
    pub const RULE: usize = 2;
    pub const MESSAGE: usize = 3;
    pub const FIELD_COUNT: usize = 4;
    /// Names the set of tables that relations connect.
    pub const GRAPH: usize = 5;
    pub const PLACE_IN_DIAGRAM: usize = 6;
    pub const MEMO_SIZE: usize = 7;
    pub const DEFAULT_INDEX: usize = 8;
    pub const TRIGGER_TYPES: usize = 9;
    pub const TRIGGER_OPTIONS: usize = 10;
    pub const TRIGGERS_DISABLED: usize = 11;
    /// An ADT has its primary key in `info1`.
    pub const VISUAL_PRIMARY_KEY: usize = 13;
    pub const USER_PROPERTY: usize = 19;
}

pub mod field {
    pub const DEFAULT: usize = 0;
    pub const NOT_NULL: usize = 1;
    pub const MINIMUM: usize = 2;
    pub const MAXIMUM: usize = 3;
    pub const MESSAGE: usize = 4;
    /// Type, length and decimals.
    pub const SHAPE: usize = 5;
    pub const OPTIONS: usize = 6;
    pub const USER_PROPERTY: usize = 19;
}

pub mod index {
    pub const PATH: usize = 0;
    pub const KEY_COUNT: usize = 1;
    pub const PAGE_SIZE: usize = 2;
}

pub mod key {
    pub const EXPRESSION: usize = 0;
    pub const CONDITION: usize = 1;
    pub const OPTIONS: usize = 2;
    pub const LENGTH: usize = 3;
    pub const TYPE: usize = 4;
    pub const SHORTEST_WORD: usize = 5;
    pub const DELIMITERS: usize = 6;
    pub const NOISE: usize = 7;
    pub const DROP_CHARACTERS: usize = 8;
    pub const CONDITIONAL_CHARACTERS: usize = 9;
    pub const COLLATION: usize = 10;
}

pub mod relation {
    pub const PARENT: usize = 0;
    pub const PARENT_KEY: usize = 1;
    pub const CHILD: usize = 2;
    pub const CHILD_KEY: usize = 3;
    pub const ON_UPDATE: usize = 4;
    pub const ON_DELETE: usize = 5;
    pub const ORPHAN_MESSAGE: usize = 6;
    pub const CASCADE_MESSAGE: usize = 7;
}

pub mod view {
    pub const SQL: usize = 0;
    pub const LENGTH: usize = 1;
    pub const TRIGGER_TYPES: usize = 2;
    pub const TRIGGER_OPTIONS: usize = 3;
    pub const TRIGGERS_DISABLED: usize = 4;
}

pub mod procedure {
    pub const INPUTS: usize = 0;
    pub const OUTPUTS: usize = 1;
    pub const LIBRARY: usize = 2;
    pub const FUNCTION: usize = 3;
    pub const INVOCATION: usize = 4;
    pub const SCRIPT: usize = 5;
}

pub mod function {
    pub const RETURNS: usize = 4;
    pub const PARAMETERS: usize = 5;
    pub const SCRIPT: usize = 6;
}

pub mod trigger {
    pub const EVENT: usize = 0;
    pub const TIMING: usize = 1;
    pub const CONTAINER_TYPE: usize = 2;
    pub const CONTAINER: usize = 3;
    pub const FUNCTION: usize = 4;
    pub const PRIORITY: usize = 5;
    pub const OPTIONS: usize = 6;
    pub const DISABLED: usize = 15;
}

pub mod user {
    pub const INTERNET: usize = 4;
    pub const DISABLED: usize = 7;
    pub const WAIVES_OLD_PASSWORD: usize = 10;
    pub const USER_PROPERTY: usize = 16;
}

pub mod group {
    pub const USER_PROPERTY: usize = 14;
}

pub mod link {
    pub const USER: usize = 0;
    pub const PATH: usize = 4;
}
