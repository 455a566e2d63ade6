//! What a repair promises, whatever the damage.

use std::process::{Command, Stdio};

use apace_session::TableType::Cdx;

use crate::shop::{Shop, apace, files_in, fixture};

#[test]
fn earlier_originals_stay() {
    let shop = Shop::new(Cdx);
    for count in [1, 2] {
        shop.put("t.dbf", 4, &[count]);
        shop.mend(&[], &[&format!("t.dbf.{count}")]);
    }
    assert_eq!([1, 2].map(|set| shop.read(&format!("apace-originals/t.dbf.{set}/t.dbf"))[4]), [1, 2]);
}

#[test]
#[cfg(not(target_os = "macos"))]
fn a_table_that_another_program_has_open_is_refused() {
    let shop = Shop::new(Cdx);
    shop.put("t.dbf", shop.offset(1, None), b"x");
    let (before, reader) = (files_in(shop.folder.path()), shop.open());
    shop.run(&["repair", "."]).says(2, &["not repaired: ", "Faults left: 1."]);
    drop(reader);
    assert!(files_in(shop.folder.path()) == before);
}

#[test]
fn a_header_that_cannot_be_read_is_left_alone() {
    let shop = Shop::new(Cdx);
    shop.put("t.dbf", 0, &[0x77]);
    shop.run(&["repair", "t.dbf"]).says(1, &["fault: t.dbf", "first byte is 0x77", "Mended: 0."]);
}

#[test]
fn a_dictionary_is_checked_with_its_tables() {
    let folder = fixture("dd-shop");
    let files = files_in(folder.path());
    let named =
        |extension: &str| files.keys().find(|name| name.extension().unwrap() == extension).unwrap().to_str().unwrap();
    let mut bytes = files[std::path::Path::new(named("adt"))].clone();
    bytes[24] = 0;
    std::fs::write(folder.path().join(named("adt")), bytes).unwrap();
    apace(folder.path(), &["verify", named("add")]).says(1, &[&format!("fault: {}, offset 24", named("adt"))]);
    apace(folder.path(), &["repair", named("add")]).says(0, &["Mended: 1."]);
    assert!(files_in(folder.path()) == files);
}

#[test]
fn what_is_no_table_cannot_be_checked() {
    let shop = Shop::new(Cdx);
    std::fs::create_dir(shop.folder.path().join("empty")).unwrap();
    for (path, cause) in [("none.dbf", "Cannot open none.dbf"), ("t.cdx", "is no table"), ("empty", "has no DBF")] {
        ["verify", "repair"].into_iter().for_each(|command| shop.run(&[command, path]).says(2, &[cause]));
    }
}

#[test]
fn a_closed_pipe_leaves_the_status_and_no_message() {
    let shop = Shop::new(Cdx);
    shop.put("t.dbf", 4, &[1]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = Command::new(env!("CARGO_BIN_EXE_apace"));
    let output = command.arg("verify").arg(shop.folder.path()).stdout(Stdio::from(writer)).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(1), Vec::new()));
}

#[test]
fn a_dictionary_gives_back_an_index_file_that_is_gone_or_is_another() {
    let folder = fixture("dd-shop");
    let index = folder.path().join("customers.adi");
    let other = std::fs::read(fixture("adt-binary-tag").path().join("b.adi")).unwrap();
    for (bytes, fault) in [(None, "no such file"), (Some(vec![7; 3000]), "is no ADI"), (Some(other), "it lacks order")]
    {
        bytes.map_or_else(|| std::fs::remove_file(&index), |bytes| std::fs::write(&index, bytes)).unwrap();
        apace(folder.path(), &["verify", "."]).says(1, &["fault: ./customers.adi", fault]);
        apace(folder.path(), &["repair", "."]).says(0, &["the orders that the dictionary lists", "Faults left: 0."]);
    }
}

#[test]
fn a_wrong_header_costs_no_data_without_force() {
    let wrong_count = |shop: &Shop| {
        shop.put("t.dbf", shop.offset(6, None), b"\x1a");
        shop.put("t.dbf", 4, &[5]);
    };
    let damages: [(fn(&Shop), _); 3] = [
        (|shop| shop.put("t.fpt", 6, &[0x40, 0]), "its block size, may be wrong"),
        (|shop| shop.change("t.dbf", |bytes| bytes[8] += 4), "its header's lengths may be wrong"),
        (wrong_count, "35 records could follow its end mark"),
    ];
    for (damage, doubt) in damages {
        let shop = Shop::new(Cdx);
        damage(&shop);
        let before = files_in(shop.folder.path());
        shop.run(&["repair", "."]).says(2, &[doubt, "--force"]);
        assert!(files_in(shop.folder.path()) == before);
        shop.run(&["repair", ".", "--force"]).says(0, &["Faults left: 0."]);
    }
}
