//! Programs that were linked for the vendor's DLL, on ours and beside the vendor's.

use std::{fs, thread};

use apace_value::ace::{ADS_ADT, ADS_CDX, ADS_NTX, ADS_VFP};

use crate::dlls::exports_of;
use crate::site::{Platform, Site, output_of, spec};

tests_on!(windows: by_name_and_by_ordinal, two_processes_share_live_tables, the_vendor_shares_live_tables);

fn by_name_and_by_ordinal(platform: Platform) {
    const TRANSCRIPT: &str = "Ada 20.50\nGrace 10.25\nLinus 30.75\n2\n";
    let vendor = platform.vendor("linking against the vendor's DLL, so ours gives the ordinals");
    let exports = exports_of(&vendor.clone().unwrap_or_else(|| platform.dist()).join(platform.library()));
    let spec = spec();
    for binding in ["", "NONAME"] {
        let mut definition = format!("LIBRARY {}\nEXPORTS\n", platform.library());
        for (name, ordinal) in exports.iter().filter(|(name, _)| !name.contains('@')) {
            let size = spec.function(name).unwrap().stack_win32;
            let decoration = if platform == Platform::Win32 { format!("@{size}") } else { String::new() };
            definition += &format!("{name}{decoration} @{ordinal} {binding}\n");
        }
        let site = Site::with_apace(platform);
        fs::write(site.path("old.def"), definition).unwrap();
        let options = ["--kill-at", "--input-def", "old.def", "--output-lib", "libold.a"];
        output_of(platform.tool("dlltool").current_dir(site.path("")).args(options));
        let program = site.build_as("client", "client.exe", &["-lold"]);
        let imports = output_of(platform.tool("objdump").arg("-p").arg(&program));
        assert_eq!(imports.contains(" AdsConnect60\n"), binding.is_empty());
        assert_eq!(site.run(&program, &[]), TRANSCRIPT);
        if let Some(vendor) = &vendor {
            let site = Site::with_vendor(platform, vendor);
            fs::copy(&program, site.path("client.exe")).unwrap();
            assert_eq!(site.run(&site.path("client.exe"), &[]), TRANSCRIPT);
        }
    }
}

fn two_processes_share_live_tables(platform: Platform) {
    let site = Site::with_apace(platform);
    let program = site.build("sharer");
    share(platform, [&program, &program]);
}

fn the_vendor_shares_live_tables(platform: Platform) {
    let Some(vendor) = platform.vendor("sharing tables with the vendor's DLL") else { return };
    let sites = [Site::with_apace(platform), Site::with_vendor(platform, &vendor)];
    let [ours, theirs] = sites.each_ref().map(|site| site.build("sharer"));
    share(platform, [&ours, &theirs]);
    share(platform, [&theirs, &ours]);
}

fn share(platform: Platform, programs: [&std::path::Path; 2]) {
    for table_type in [ADS_CDX, ADS_NTX, ADS_VFP, ADS_ADT] {
        let data = tempfile::tempdir().unwrap();
        thread::scope(|scope| {
            for (side, program) in programs.into_iter().enumerate() {
                let mut command = platform.command(program);
                command.current_dir(&data).args([side.to_string(), table_type.to_string()]);
                scope.spawn(move || output_of(&mut command));
            }
        });
    }
}
