//! What a PE or ELF file asks of the ACE library.

use object::read::elf::{Dyn, ElfFile, FileHeader};
use object::read::pe::{ImageNtHeaders, Import, ImportThunkList, PeFile};
use object::{Architecture, FileKind, LittleEndian as LE, Object, ObjectSymbol, elf, pe};

/// Far more than ACE has. A damaged table need not end.
const MOST_IMPORTS: usize = 10_000;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wanted {
    Name(String),
    Ordinal(u16),
}

#[derive(Default)]
pub struct Imports {
    /// Such as "32-bit Windows program".
    pub kind: &'static str,
    /// `None` if Apace has none for it.
    pub archive: Option<&'static str>,
    /// The names under which it loads the library.
    pub libraries: Vec<String>,
    /// Each with whether it is delay-loaded.
    pub functions: Vec<(Wanted, bool)>,
    pub is_managed: bool,
}

pub fn is_ace_name(name: &str) -> bool {
    name.starts_with("Ads") || name.starts_with("ads_")
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

impl Imports {
    pub fn of(bytes: &[u8]) -> object::Result<Option<Self>> {
        match FileKind::parse(bytes) {
            Ok(FileKind::Pe32) => Self::of_pe::<pe::ImageNtHeaders32>(bytes).map(Some),
            Ok(FileKind::Pe64) => Self::of_pe::<pe::ImageNtHeaders64>(bytes).map(Some),
            Ok(FileKind::Elf32) => Self::of_elf::<elf::FileHeader32<object::Endianness>>(bytes).map(Some),
            Ok(FileKind::Elf64) => Self::of_elf::<elf::FileHeader64<object::Endianness>>(bytes).map(Some),
            _ => Ok(None),
        }
    }

    fn of_pe<Pe: ImageNtHeaders>(bytes: &[u8]) -> object::Result<Self> {
        let file = PeFile::<Pe>::parse(bytes)?;
        let (sections, mut found) = (file.section_table(), Self::default());
        let runtime = file.data_directory(pe::IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR);
        let runtime = runtime
            .and_then(|entry| object::pod::from_bytes::<pe::ImageCor20Header>(entry.data(bytes, &sections).ok()?).ok());
        let runs_at_either_width = runtime.is_some_and(|(header, _)| {
            header.flags.get(LE) & (pe::COMIMAGE_FLAGS_ILONLY | pe::COMIMAGE_FLAGS_32BITREQUIRED)
                == pe::COMIMAGE_FLAGS_ILONLY
        });
        found.is_managed = runtime.is_some();
        (found.kind, found.archive) = match file.architecture() {
            Architecture::I386 if runs_at_either_width => {
                (".NET program for any processor", Some("win64, or win32 on 32-bit Windows"))
            }
            Architecture::I386 => ("32-bit Windows program", Some("win32")),
            Architecture::X86_64 => ("64-bit Windows program", Some("win64")),
            _ => ("Windows program for another processor", None),
        };
        if let Some(table) = file.import_table()? {
            let mut descriptors = table.descriptors()?;
            while let Some(descriptor) = descriptors.next()? {
                // Borland's linkers leave out the first list.
                let list = [descriptor.original_first_thunk, descriptor.first_thunk].map(|list| list.get(LE));
                if found.takes_dll(table.name(descriptor.name.get(LE))?) {
                    let thunks = table.thunks(if list[0] == 0 { list[1] } else { list[0] })?;
                    found.add::<Pe>(thunks, |thunk| table.import::<Pe>(thunk), false)?;
                }
            }
        }
        // A delay-load table's parts may lie in different sections.
        let entry = file.data_directory(pe::IMAGE_DIRECTORY_ENTRY_DELAY_IMPORT);
        if let Some(table) =
            entry.and_then(|_| file.data_directories().delay_load_import_table(bytes, &sections).transpose())
        {
            let mut descriptors = table?.descriptors()?;
            while let Some(descriptor) = descriptors.next()? {
                // Old linkers give addresses, not offsets.
                let base = if descriptor.attributes.get(LE) & 1 == 0 { file.relative_address_base() as u32 } else { 0 };
                let at = |address: u32| {
                    let (data, start) =
                        sections.pe_data_containing(bytes, address.wrapping_sub(base)).unwrap_or_default();
                    object::read::pe::ImportTable::new(data, start.wrapping_add(base), 0)
                };
                let (name, list) = (descriptor.dll_name_rva.get(LE), descriptor.import_name_table_rva.get(LE));
                if found.takes_dll(at(name).name(name)?) {
                    let import = |thunk| at(object::read::pe::ImageThunkData::address(thunk)).import::<Pe>(thunk);
                    found.add::<Pe>(at(list).thunks(list)?, import, true)?;
                }
            }
        }
        Ok(found)
    }

    fn takes_dll(&mut self, name: &[u8]) -> bool {
        let lower = name.to_ascii_lowercase();
        let is_ace = matches!(lower.strip_suffix(b".dll").unwrap_or(&lower), b"ace32" | b"ace64");
        self.libraries.extend(Some(text(&lower)).filter(|name| is_ace && !self.libraries.contains(name)));
        is_ace && self.functions.len() < MOST_IMPORTS
    }

    fn add<'a, Pe: ImageNtHeaders>(
        &mut self,
        mut thunks: ImportThunkList<'a>,
        import: impl Fn(Pe::ImageThunkData) -> object::Result<Import<'a>>,
        is_delayed: bool,
    ) -> object::Result<()> {
        while let Some(thunk) = thunks.next::<Pe>()?.filter(|_| self.functions.len() < MOST_IMPORTS) {
            let wanted = match import(thunk)? {
                Import::Ordinal(ordinal) => Wanted::Ordinal(ordinal),
                Import::Name(_, name) => Wanted::Name(text(name)),
            };
            self.functions.push((wanted, is_delayed));
        }
        Ok(())
    }

    fn of_elf<Elf: FileHeader>(bytes: &[u8]) -> object::Result<Self> {
        let file = ElfFile::<Elf>::parse(bytes)?;
        let (endian, sections, mut found) = (file.endian(), file.elf_section_table(), Self::default());
        (found.kind, found.archive) = match file.architecture() {
            Architecture::X86_64 => ("64-bit Linux program", Some("linux64")),
            Architecture::I386 => ("32-bit Linux program", None),
            _ => ("Linux program for another processor", None),
        };
        if let Some((entries, strings)) = sections.dynamic(endian, bytes)? {
            let strings = sections.strings(endian, bytes, strings)?;
            let needed = entries.iter().filter(|entry| entry.tag32(endian) == Some(elf::DT_NEEDED));
            let names = needed.filter_map(|entry| entry.string(endian, strings).ok()).map(text);
            found.libraries = names.filter(|name| name.starts_with("libace.so")).collect();
        }
        let undefined = file.dynamic_symbols().filter(|symbol| symbol.is_undefined());
        let names = undefined.filter_map(|symbol| symbol.name().ok()).filter(|name| is_ace_name(name));
        found.functions = names.map(|name| (Wanted::Name(name.into()), false)).collect();
        Ok(found)
    }
}
