//! The seeds of `scripts/fuzz`, and any input with which it has broken a reader.

mod readers;

#[test]
fn no_kept_input_breaks_its_reader() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/behaviour/fuzzed");
    let mut inputs = 0;
    for (name, read) in readers::ALL {
        for file in folder.join(name).read_dir().into_iter().flatten() {
            let path = file.unwrap().path();
            println!("{}", path.display());
            read(&String::from_utf8_lossy(&std::fs::read(path).unwrap()));
            inputs += 1;
        }
    }
    assert!(inputs > 0);
}
