//! How the driver writes files.

#![cfg(unix)]

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::path::Path;

use hir_core::{Ir, Result};
use hir_pass::{Pass, PassContext, RegisterPass};

use crate::{assert_has, fail, succeed};

const PRINTED: &str = "module {\n}\n\n";

fn write_to(path: &Path) {
    succeed(&["-o", path.to_str().unwrap()], "module {}");
}

#[test]
fn a_symbolic_link_is_written_through_even_if_it_dangles() {
    let folder = tempfile::tempdir().unwrap();
    let [first, second, file] = ["first", "second", "file"].map(|name| folder.path().join(name));
    symlink("second", &first).unwrap();
    symlink("file", &second).unwrap();
    fail(&["-o", first.to_str().unwrap()], "nonsense");
    assert!(!file.exists());
    for _ in 0..2 {
        write_to(&first);
        assert!(first.is_symlink() && second.is_symlink());
        assert_eq!(fs::read_to_string(&file).unwrap(), PRINTED);
    }
    let circle = folder.path().join("circle");
    symlink("circle", &circle).unwrap();
    assert_has(
        &fail(&["-o", circle.to_str().unwrap()], ""),
        "cannot write this file",
    );
}

#[test]
fn hard_links_stay_one_file() {
    let folder = tempfile::tempdir().unwrap();
    let [one, two] = ["one", "two"].map(|name| folder.path().join(name));
    fs::write(&one, "").unwrap();
    fs::hard_link(&one, &two).unwrap();
    for old in ["old", "an old text that is longer than the new one"] {
        fs::write(&one, old).unwrap();
        fail(&["-o", one.to_str().unwrap()], "nonsense");
        assert_eq!(fs::read_to_string(&two).unwrap(), old);
        write_to(&one);
        assert_eq!(fs::read_to_string(&two).unwrap(), PRINTED);
    }
}

#[test]
fn the_owner_and_the_permissions_stay() {
    let folder = tempfile::tempdir().unwrap();
    let [path, fresh] = ["file", "fresh"].map(|name| folder.path().join(name));
    let identity = |path: &Path| {
        fs::metadata(path)
            .map(|file| (file.uid(), file.gid(), file.mode()))
            .unwrap()
    };
    fs::write(&path, "old").unwrap();
    write_to(&fresh);
    assert_eq!(identity(&fresh), identity(&path));

    fs::set_permissions(&path, fs::Permissions::from_mode(0o604)).unwrap();
    // Only root may give a file away.
    _ = chown(&path, Some(1234), Some(4321));
    let before = identity(&path);
    write_to(&path);
    assert_eq!(identity(&path), before);
}

#[test]
fn an_open_descriptor_is_written_where_it_stands() {
    use std::os::fd::AsRawFd;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log");
    let mut log = File::options()
        .create(true)
        .append(true)
        .open(&path)
        .unwrap();
    log.write_all(b"before\n").unwrap();
    write_to(Path::new(&format!("/dev/fd/{}", log.as_raw_fd())));
    log.write_all(b"after\n").unwrap();
    assert_eq!(
        fs::read_to_string(&path).unwrap(),
        format!("before\n{PRINTED}after\n")
    );
}

hir_pass::define! {
    struct ExpectEmpty = "expect-empty" { folder: String = String::new() }
}

impl Pass for ExpectEmpty {
    fn run(&self, _: &mut Ir, _: &mut PassContext<'_>) -> Result<()> {
        assert_eq!(fs::read_dir(&self.folder).unwrap().count(), 0);
        Ok(())
    }
}

#[test]
fn a_run_that_is_under_way_has_no_file_to_leave_behind() {
    let context = hir_testing::context(&[|registry| registry.add_pass::<ExpectEmpty>()]);
    let folder = tempfile::tempdir().unwrap();
    let name = folder.path().display();
    let run = hir_testing::run(
        &context,
        &[
            &format!("--expect-empty=folder={name}"),
            "-o",
            &format!("{name}/out"),
        ],
        "",
    );
    assert_eq!(run.status, 0, "{}", run.errors);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn a_reproducer_is_written_through_a_link_too() {
    let folder = tempfile::tempdir().unwrap();
    let [one, two] = ["one", "two"].map(|name| folder.path().join(name));
    fs::write(&one, "old").unwrap();
    fs::hard_link(&one, &two).unwrap();
    let failing = "--canonicalize=max-iterations=0 test-convergence";
    fail(
        &[
            failing,
            "--mlir-pass-pipeline-crash-reproducer",
            one.to_str().unwrap(),
        ],
        "module {}",
    );
    assert_has(&fs::read_to_string(&two).unwrap(), "mlir_reproducer");
}
