//! Handles and the last error, from several threads.

use std::ffi::CString;
use std::ptr::{null_mut, without_provenance_mut};
use std::thread;

use crate::exports::*;
use apace_value::ace::*;

const ORDERS: u32 = 60;

fn connect_and_open() -> (usize, usize) {
    let path = CString::new(concat!(env!("CARGO_MANIFEST_DIR"), "/compat-tests/fixtures/shop-dbf/orders.dbf")).unwrap();
    let (path, mut connection, mut table) = (path.as_ptr().cast_mut().cast(), 0, 0);
    unsafe {
        assert_eq!(AdsConnect26(c".".as_ptr().cast_mut().cast(), ADS_LOCAL_SERVER, &mut connection), 0);
        let (locking, rights) = (ADS_COMPATIBLE_LOCKING, ADS_IGNORERIGHTS);
        let code =
            AdsOpenTable(connection, path, null_mut(), ADS_CDX, ADS_ANSI, locking, rights, ADS_READONLY, &mut table);
        assert_eq!(code, 0);
    }
    (connection, table)
}

fn last_error() -> u32 {
    let mut code = 0;
    assert_eq!(unsafe { AdsGetLastError(&mut code, null_mut(), null_mut()) }, 0);
    code
}

#[test]
fn threads_open_read_and_close_side_by_side() {
    let work = || {
        for _ in 0..200 {
            let (connection, table) = connect_and_open();
            let (mut rows, mut number) = (0, 0);
            unsafe {
                while AdsGetLong(table, without_provenance_mut(1), &mut number) == 0 {
                    rows += 1;
                    assert_eq!(AdsSkip(table, 1), 0);
                }
                assert_eq!((rows, last_error()), (ORDERS, AE_NO_CURRENT_RECORD));
                assert_eq!(AdsDisconnect(connection), 0);
                assert_eq!(AdsGotoTop(table), AE_INVALID_HANDLE);
            }
        }
    };
    thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(work)));
}

#[test]
fn a_table_closed_under_its_reader_becomes_an_invalid_handle() {
    let (connection, table) = connect_and_open();
    let reader = thread::spawn(move || std::iter::repeat_with(|| unsafe { AdsGotoTop(table) }).find(|&code| code != 0));
    assert_eq!(unsafe { AdsDisconnect(connection) }, 0);
    assert_eq!(reader.join().unwrap(), Some(AE_INVALID_HANDLE));
    assert_eq!(last_error(), 0);
}

#[test]
fn the_upper_bits_of_a_16_bit_argument_are_ignored() {
    let (_, table) = connect_and_open();
    let mut count = 0;
    assert_eq!(unsafe { AdsGetRecordCount(table, 0xDEAD_0000 | ADS_IGNOREFILTERS, &mut count) }, 0);
    assert_eq!(count, ORDERS);
}
