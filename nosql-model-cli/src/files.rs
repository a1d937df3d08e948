//! Writing files whole or not at all, and never at the cost of someone else's.

use std::collections::BTreeMap;
use std::fs;
use std::hash::Hasher;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use nosql_model::backend::Artifact;
use tempfile::TempPath;

use crate::error::Error;

/// Lists what we wrote in a folder: a checksum and a name on each line.
const MANIFEST: &str = ".nosql-model";

/// Puts `artifacts`, whose names may have folders in them, under `root`.
///
/// Every file is drafted before the first is replaced. A file in the way that we didn't write, or that has been edited
/// since, is kept under another name, and standard error says so.
pub fn save(root: &Path, artifacts: &[Artifact]) -> Result<(), Error> {
    fs::create_dir_all(root).map_err(failed(root))?;
    let listed = fs::read_to_string(root.join(MANIFEST)).unwrap_or_default();
    let mut manifest: BTreeMap<&str, String> =
        listed.lines().filter_map(|line| line.split_once(' ')).map(|(sum, name)| (name, sum.to_owned())).collect();

    let mut drafts = Vec::new();
    for Artifact { name, text, .. } in artifacts {
        let (path, sum) = (root.join(name), checksum(text.as_bytes()));
        let before = manifest.insert(name, sum.clone());
        let is_ours = |bytes: &[u8]| [Some(&sum), before.as_ref()].contains(&Some(&checksum(bytes)));
        let keep = is_foreign(&path, is_ours).map_err(failed(&path))?;
        drafts.push((draft(&path, text).map_err(failed(&path))?, path, keep));
    }
    let (path, list) = (root.join(MANIFEST), manifest.iter().map(|(name, sum)| format!("{sum} {name}\n")));
    drafts.push((draft(&path, &list.collect::<String>()).map_err(failed(&path))?, path, false));

    drafts.into_iter().try_for_each(|(draft, path, keep)| put_in_place(draft, &path, keep))
}

/// Writes one file. One in the way whose bytes aren't `is_ours` is kept, as by [`save`].
pub fn replace(path: &Path, text: &str, is_ours: impl Fn(&[u8]) -> bool) -> Result<(), Error> {
    let keep = is_foreign(path, is_ours).map_err(failed(path))?;
    put_in_place(draft(path, text).map_err(failed(path))?, path, keep)
}

fn put_in_place(draft: TempPath, path: &Path, keep: bool) -> Result<(), Error> {
    if keep {
        let kept = set_aside(path).map_err(failed(path))?;
        let (path, kept) = (path.display(), kept.display());
        _ = writeln!(io::stderr(), "note: {path} was not as nosql-model wrote it, and is kept as {kept}");
    }
    draft.persist(path).map_err(|error| error.error).map_err(failed(path))
}

fn failed(path: &Path) -> impl FnOnce(io::Error) -> Error + use<> {
    let path = path.to_owned();
    move |source| Error::File { path, source }
}

/// 64-bit FNV-1a, blind to carriage returns, which a checkout on Windows adds.
fn checksum(bytes: &[u8]) -> String {
    let mut hasher = fnv::FnvHasher::default();
    bytes.split(|byte| *byte == b'\r').for_each(|part| hasher.write(part));
    format!("{:016x}", hasher.finish())
}

fn is_foreign(path: &Path, is_ours: impl Fn(&[u8]) -> bool) -> io::Result<bool> {
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(error) => Err(error),
        Ok(found) if found.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        Ok(found) => Ok(!found.is_file() || !fs::read(path).is_ok_and(|bytes| is_ours(&bytes))),
    }
}

/// A whole file beside `path`, which is removed unless it is persisted.
fn draft(path: &Path, text: &str) -> io::Result<TempPath> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    // A script is executable, as far as the umask allows.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(if text.starts_with("#!/") {
        0o777
    } else {
        0o666
    }));
    let mut file = builder.suffix(".tmp").tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    Ok(file.into_temp_path())
}

/// Renames `main.tf` to `main.tf.orig`, or to the first of `main.tf.orig2` and so on that is free.
fn set_aside(path: &Path) -> io::Result<PathBuf> {
    let suffixes = ["orig".to_owned()].into_iter().chain((2u32..).map(|number| format!("orig{number}")));
    let mut names = suffixes.map(|suffix| path.with_added_extension(suffix));
    let free = names.find(|name| fs::symlink_metadata(name).is_err()).ok_or(io::ErrorKind::AlreadyExists)?;
    fs::rename(path, &free)?;
    Ok(free)
}
