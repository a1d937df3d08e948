//! The file behind `--layout`, for every command that takes one.

use std::path::{Path, PathBuf};

use clap::Args;
use nosql_model::layout::LayoutFile;

use crate::error::Error;

#[derive(Args)]
pub struct Meanings {
    /// What a name in a native schema means: TABLE=Entity, TABLE.COLUMN=path or '*.COLUMN=path'; `-` leaves it out
    #[arg(long, value_name = "NAME=MEANING", value_parser = pair, requires = "layout")]
    map: Vec<(String, String)>,
    /// One item type of a DynamoDB table that holds several: 'Task PK=TEAM#{team.id} SK=TASK#{id}'
    #[arg(long, value_name = "TYPE", requires = "layout")]
    item: Vec<String>,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.rsplit_once('=').filter(|(name, meaning)| !name.trim().is_empty() && !meaning.trim().is_empty());
    pair.map(|(name, meaning)| (name.to_owned(), meaning.to_owned())).ok_or("write it as orders.buyer=customer.id")
}

impl Meanings {
    /// All the files, as one.
    pub fn load(&self, first: &Path, others: &[PathBuf]) -> Result<LayoutFile, Error> {
        let file = others
            .iter()
            .try_fold(LayoutFile::read(first)?, |file, path| LayoutFile::read(path).map(|other| file.and(other)))?;
        let file = self.item.iter().fold(file, LayoutFile::item);
        Ok(self.map.iter().fold(file, |file, (name, meaning)| file.map(name, meaning)))
    }
}
