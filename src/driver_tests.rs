//! The `ads_*` calls, in the order in which a driver makes them.

use std::ffi::{CStr, CString};
use std::ptr::null;

use apace_value::ace::*;

use crate::boundary::dbcapi::DataValue;
use crate::exports::*;

fn text(text: &CStr) -> *mut u8 {
    text.as_ptr().cast_mut().cast()
}

#[test]
fn a_driver_writes_reads_back_and_hears_of_a_fault() {
    let folder = tempfile::tempdir().unwrap();
    let options = CString::new(format!("Data Source={};ServerType=1;TableType=VFP", folder.path().display())).unwrap();
    let script =
        c"CREATE TABLE t (n INTEGER, s CHAR(3) NULL); INSERT INTO t VALUES (-7, 'ab'); INSERT INTO t VALUES (8, NULL)";
    unsafe {
        let link = ads_new_connection();
        assert_eq!(ads_connect(link, text(&options)), 1);
        assert_eq!(ads_execute_immediate(link, text(script)), 1);

        let statement = ads_execute_direct(link, text(c"SELECT n, s FROM t ORDER BY n DESC"));
        let cell = |column| {
            let mut value = DataValue { buffer: null(), buffer_size: 0, length: null(), kind: 0, is_null: null() };
            assert_eq!(ads_get_column(statement, column, (&raw mut value).cast()), 1);
            (*value.is_null == 0).then(|| std::slice::from_raw_parts(value.buffer, *value.length as usize).to_vec())
        };
        let mut rows = Vec::new();
        while ads_fetch_next(statement) == 1 {
            rows.push([cell(0), cell(1)]);
        }
        let number = |number: i32| Some(number.to_ne_bytes().to_vec());
        assert_eq!(rows, [[number(8), None], [number(-7), Some(b"ab ".to_vec())]]);
        ads_free_stmt(statement);

        assert_eq!(ads_execute_immediate(link, text(c"CREATE TABLE notes (m MEMO)")), 1);
        let insert = ads_prepare(link, text(c"INSERT INTO notes VALUES (?)").cast(), 0);
        assert_eq!((ads_send_param_data(insert, 0, text(c"hello"), 5), ads_execute(insert)), (1, 1));
        let (notes, mut piece) = (ads_execute_direct(link, text(c"SELECT m FROM notes")), [0; 3]);
        assert_eq!((ads_fetch_next(notes), ads_get_data(notes, 0, 1, piece.as_mut_ptr(), 3), &piece), (1, 3, b"ell"));
        assert_eq!((ads_get_data(notes, 0, 4, piece.as_mut_ptr(), 3), ads_get_next_result(notes)), (1, 0));

        assert!(ads_execute_direct(link, text(c"SELECT missing FROM t")).is_null());
        let mut message = [0; 400];
        assert_eq!(ads_error(link, message.as_mut_ptr(), 400), 7200);
        assert!(String::from_utf8_lossy(&message).contains("missing"));
        assert_eq!(ads_commit(link), 0);
        assert_eq!(ads_error(link, message.as_mut_ptr(), 400) as u32, AE_TRANS_OUT_OF_SEQUENCE);
        assert_eq!(ads_disconnect(link), 1);
        ads_free_connection(link);
        assert_eq!((ads_disconnect(link), ads_num_params(statement)), (0, 0));
    }
}

/// The vendor's answer where it has no network.
#[test]
fn finding_servers_fails_without_a_search() {
    for options in [0, apace_value::ace::ADS_FS_MULTICAST_ONLY] {
        let mut table = 1;
        assert_eq!((unsafe { crate::exports::AdsFindServers(options, &mut table) }, table), (5213, 0));
    }
}
