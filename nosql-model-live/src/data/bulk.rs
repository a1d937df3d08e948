//! A migration as files for the engine's own bulk loader.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::ops::ControlFlow;
use std::path::Path;

use nosql_model_core::Deployment;
use nosql_model_core::backend::{Artifact, Codec, Evolving};

use super::migrate::stage;
use super::rows::{name_row, tables};
use super::{DataError, Migration, Options, Progress, announce};

/// Writes into an empty or new `folder`: `extract.sql`, the schema's script, the rows, and last `load.sh`.
pub fn export<B: Evolving>(
    deployment: &Deployment<B>,
    from: &str,
    folder: &Path,
    options: &Options,
    mut observe: impl FnMut(Progress<'_>) -> ControlFlow<()>,
) -> Result<Migration, DataError> {
    let failed = |error: std::io::Error| DataError::File(format!("can't write in {}: {error}", folder.display()));
    fs::create_dir_all(folder).map_err(failed)?;
    if fs::read_dir(folder).map_err(failed)?.next().is_some() {
        return Err(DataError::File(format!("{} is not empty", folder.display())));
    }
    let (scratch, extraction, mut report) = stage(deployment, from, options, &mut observe)?;
    let mut files: BTreeMap<String, BufWriter<File>> = BTreeMap::new();
    for (id, structure) in tables(deployment.executor.schema()) {
        let (before, total) = (report.written, scratch.unfound(id)?);
        scratch.each_page(id, false, |page| {
            announce(&mut observe, "writing", &structure.name, report.written - before, Some(total))?;
            for row in page.into_iter().filter_map(|stored| stored.expected) {
                if !structure.shape.is_live(&row, options.now) {
                    report.expired += 1;
                    continue;
                }
                let refused = |error: nosql_model_core::backend::CodecError| DataError::Record {
                    record: name_row(structure, &row),
                    problem: error.to_string(),
                };
                let (name, bytes) = B::bulk_row(&deployment.codec, id, &row, options.now).map_err(refused)?;
                if !files.contains_key(&name) {
                    files.insert(name.clone(), BufWriter::new(File::create_new(folder.join(&name)).map_err(failed)?));
                }
                files.get_mut(&name).map_or(Ok(()), |file| file.write_all(&bytes)).map_err(failed)?;
                report.written += 1;
            }
            Ok(())
        })?;
    }
    files.values_mut().try_for_each(Write::flush).map_err(failed)?;
    let loader = B::bulk_script(&deployment.codec, &Vec::from_iter(files.into_keys()));
    let schema = deployment.codec.artifacts().into_iter().take(1);
    for Artifact { name, text, .. } in schema.chain([Artifact::new("extract.sql", extraction.script()), loader]) {
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, if text.starts_with("#!/") { 0o777 } else { 0o666 });
        options
            .write(true)
            .create_new(true)
            .open(folder.join(name))
            .and_then(|mut file| file.write_all(text.as_bytes()))
            .map_err(failed)?;
    }
    Ok(report)
}
