//! The backend passes the conformance suite on real database files.

use nosql_model_core::testing::{AnswerOptions, check_backend, model_yaml};
use nosql_model_core::{Designer, Model};
use redb_backend::{Redb, RedbStore};

/// The random models that are checked, unless `NOSQL_MODEL_RANDOM_MODELS` gives another number.
const MODELS: u64 = 4;

#[test]
fn designs_of_random_models_answer_rightly() {
    let count = std::env::var("NOSQL_MODEL_RANDOM_MODELS").map_or(MODELS, |count| count.parse().unwrap());
    let (folder, mut files, mut rows) = (tempfile::tempdir().unwrap(), 0, 0);
    for seed in 0..count {
        let model = Model::from_yaml(&model_yaml(seed)).unwrap();
        let options = AnswerOptions::new(seed, "2027-01-02T10:00:00Z".parse().unwrap()).size(12).writes(24).advancing();
        let report = check_backend(&Designer::<Redb>::new(), &model, options, |deployment| {
            files += 1;
            RedbStore::open(folder.path().join(files.to_string()), &deployment.codec)
        });
        rows += report.unwrap().rows;
    }
    println!("{count} models, {rows} rows compared");
    assert!(rows > 100);
}
