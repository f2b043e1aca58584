//! The function zip: making it, and checking that Lambda can run what is in it.

use std::io::{Cursor, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use object::read::elf::ElfFile64;
use object::{Architecture, Endianness, Object};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

const ENTRY: &str = "bootstrap";
const SHIPPED: &str = "stackdrop-functions.zip";
const LARGEST_UNZIPPED: usize = 250 * 1024 * 1024;
/// What `provided.al2023` has.
const NEWEST_GLIBC: (u32, u32) = (2, 34);
const HOW_TO_BUILD: &str = "build one with `cargo lambda build --release --no-default-features --output-format zip`, and pass it with --function-zip";

pub struct Package {
    pub zip: Vec<u8>,
    pub architecture: &'static str,
}

impl Package {
    pub fn build(given: Option<&Path>, runs_here: bool) -> Result<Self> {
        // A release archive has it, since its own executable may be for another system.
        let shipped = std::env::current_exe()?.with_file_name(SHIPPED);
        let given = given
            .or(Some(shipped.as_path()).filter(|path| !runs_here && path.exists()))
            .map(|path| std::fs::read(path).with_context(|| format!("reading {}", path.display())))
            .transpose()?;
        let executable = match &given {
            Some(zip) => unzip(zip).with_context(|| {
                format!("the function zip must hold an executable named {ENTRY}")
            })?,
            None => std::fs::read(std::env::current_exe()?).context("reading this executable")?,
        };
        if executable.len() > LARGEST_UNZIPPED {
            bail!(
                "the executable has {} MiB, and Lambda takes 250; {HOW_TO_BUILD}",
                executable.len() >> 20
            );
        }
        let architecture = match runs_here {
            true if cfg!(target_arch = "aarch64") => "arm64",
            true => "x86_64",
            false => check(&executable, NEWEST_GLIBC)?,
        };
        Ok(Self { zip: given.map_or_else(|| zip(&executable), Ok)?, architecture })
    }
}

fn unzip(zip: &[u8]) -> Result<Vec<u8>> {
    let mut executable = Vec::new();
    ZipArchive::new(Cursor::new(zip))?
        .by_name(ENTRY)?
        .take(LARGEST_UNZIPPED as u64 + 1)
        .read_to_end(&mut executable)?;
    Ok(executable)
}

/// The same executable gives the same bytes, so installing it again changes nothing.
fn zip(executable: &[u8]) -> Result<Vec<u8>> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    writer.start_file(
        ENTRY,
        SimpleFileOptions::default().unix_permissions(0o755).compression_level(Some(2)),
    )?;
    writer.write_all(executable)?;
    Ok(writer.finish()?.into_inner())
}

/// Returns Lambda's name for the executable's architecture.
fn check(executable: &[u8], available: (u32, u32)) -> Result<&'static str> {
    let Ok(elf) = ElfFile64::<Endianness>::parse(executable) else {
        bail!("Lambda needs a 64-bit Linux executable; {HOW_TO_BUILD}");
    };
    if let Some((major, minor)) = glibc_needed(&elf)?.filter(|needed| *needed > available) {
        bail!(
            "the executable needs glibc {major}.{minor}, and Lambda has {}.{}; {HOW_TO_BUILD}",
            available.0,
            available.1
        );
    }
    match elf.architecture() {
        Architecture::X86_64 => Ok("x86_64"),
        Architecture::Aarch64 => Ok("arm64"),
        other => bail!("Lambda cannot run {other:?} code; {HOW_TO_BUILD}"),
    }
}

fn glibc_needed(elf: &ElfFile64<Endianness>) -> Result<Option<(u32, u32)>> {
    let (endian, data, sections) = (elf.endian(), elf.data(), elf.elf_section_table());
    let Some((libraries, link)) = sections.gnu_verneed(endian, data)? else { return Ok(None) };
    let strings = sections.strings(endian, data, link)?;
    let mut newest = None;
    for library in libraries {
        for version in library?.1 {
            let name = String::from_utf8_lossy(version?.name(endian, strings)?).into_owned();
            let mut numbers = name
                .strip_prefix("GLIBC_")
                .into_iter()
                .flat_map(|number| number.split('.'))
                .map_while(|part| part.parse().ok());
            newest = newest.max(numbers.next().zip(numbers.next()));
        }
    }
    Ok(newest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_not_a_linux_executable_is_refused() {
        assert!(check(b"MZ", NEWEST_GLIBC).unwrap_err().to_string().contains("64-bit Linux"));
    }

    #[test]
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    fn an_executable_that_needs_a_newer_glibc_is_refused() {
        let executable = std::fs::read(std::env::current_exe().unwrap()).unwrap();
        assert!(check(&executable, (2, 2)).unwrap_err().to_string().contains("needs glibc 2."));
        assert_eq!(
            check(&executable, (9, 0)).unwrap(),
            if cfg!(target_arch = "aarch64") { "arm64" } else { "x86_64" }
        );
    }

    #[test]
    fn the_same_executable_gives_the_same_zip() {
        assert_eq!(zip(b"code").unwrap(), zip(b"code").unwrap());
        assert_eq!(unzip(&zip(b"code").unwrap()).unwrap(), b"code");
    }
}
