//! Inputs that once broke a reader. `scripts/fuzz` looks for more.

mod readers;

#[test]
fn no_reader_is_broken_by_what_once_broke_one() {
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
