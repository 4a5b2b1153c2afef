//! `split` and `join`, end to end.

use std::fs;

use assert_cmd::Command;
use assert_cmd::assert::Assert;
use engine_common::npy::header;
use tempfile::TempDir;

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// An array whose header has this `descr`, `fortran_order` and `shape`, in Python's syntax.
    fn save(&self, name: &str, [descr, order, shape]: [&str; 3], data: &[u8]) {
        let text = format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}, }}\n");
        let len = (text.len() as u32).to_le_bytes();
        fs::write(
            self.0.path().join(name),
            [b"\x93NUMPY\x03\x00", &len[..], text.as_bytes(), data].concat(),
        )
        .unwrap();
    }

    fn run(&self, args: &str) -> Assert {
        let mut command = Command::new(env!("CARGO_BIN_EXE_layout_tool"));
        command.current_dir(&self.0).args(["-e", "--tuning", "none"]).args(args.split(' ')).assert()
    }

    #[track_caller]
    fn refuses(&self, args: &str, cause: &str) {
        let before = self.list(".");
        let message =
            String::from_utf8(self.run(args).code(2).get_output().stderr.clone()).unwrap();
        assert!(message.contains(cause), "{message}");
        assert_eq!(self.list("."), before);
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let entries = self.0.path().join(folder).read_dir().unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

fn array(dtype: &str, shape: &[usize], data: &[u8]) -> Vec<u8> {
    [&header(dtype, shape), data].concat()
}

#[test]
fn each_field_keeps_its_type_shape_and_bytes() {
    let descr = "[('größe', '>i2', (2,)), ('', '|V1'), ('tag', '|S3'), ('none', '<f4', (0,)), ('day', '<M8[D]')]";
    for count in [0, 1, 2] {
        let folder = Folder::new();
        let records = &b"abcd.EFG01234567hijk.LMN76543210"[..16 * count];
        folder.save("in.npy", [descr, "False", &format!("({count},)")], records);
        folder.run("split in.npy a/b").success();
        assert_eq!(folder.list("a/b"), ["day.npy", "größe.npy", "none.npy", "tag.npy"]);
        assert_eq!(
            folder.read("a/b/größe.npy"),
            array(">i2", &[count, 2], &b"abcdhijk"[..4 * count])
        );
        assert_eq!(folder.read("a/b/tag.npy"), array("|S3", &[count], &b"EFGLMN"[..3 * count]));
        assert_eq!(folder.read("a/b/none.npy"), array("<f4", &[count, 0], b""));
        assert_eq!(
            folder.read("a/b/day.npy"),
            array("<M8[D]", &[count], &b"0123456776543210"[..8 * count])
        );

        folder.run("join a/b/tag.npy a/b/none.npy a/b/größe.npy out.npy").success();
        assert!(folder.read("out.npy").ends_with(&b"EFGabcdLMNhijk"[..7 * count]));
        folder.run("split out.npy again").success();
        for name in ["größe.npy", "none.npy", "tag.npy"] {
            assert_eq!(folder.read(&format!("again/{name}")), folder.read(&format!("a/b/{name}")));
        }
    }
}

#[test]
fn sub_arrays_of_sub_arrays_and_titles_within_a_field() {
    let (folder, nested) = (Folder::new(), "[(('Title', 'x'), '|u1')]");
    let descr = format!("[('a', ('|u1', (2,)), (3,)), ('n', {nested})]");
    folder.save("in.npy", [&descr, "False", "(1,)"], b"abcdefN");
    folder.run("split in.npy .").success();
    assert_eq!(folder.read("a.npy"), array("|u1", &[1, 3, 2], b"abcdef"));
    assert!(String::from_utf8_lossy(&folder.read("n.npy")).contains(nested));
}

#[test]
fn a_column_in_fortran_order_is_joined_as_it_reads() {
    let folder = Folder::new();
    folder.save("m.npy", ["'|u1'", "True", "(2, 2, 3)"], b"aAdDbBeEcCfF");
    folder.run("join m.npy out.npy").success();
    assert!(folder.read("out.npy").ends_with(b"abcdefABCDEF"));
}

#[test]
fn split_names_what_it_cannot_take() {
    let long = format!("[('{}', '|u1')]", "n".repeat(252));
    for (descr, bytes, cause) in [
        ("[('../a', '|u1')]", 1, "has a slash"),
        ("[('/tmp', '|u1')]", 1, "has a slash"),
        ("[('..', '|u1')]", 1, "stands for a folder"),
        ("[('a\\nb', '|u1')]", 1, "control character"),
        (&long, 1, "too long"),
        ("[('Öl', '|u1'), ('öL', '|u1')]", 2, "case is ignored"),
        ("[('a', '|u1'), ('who', '|O')]", 9, "\"who\", the elements are Python objects"),
        ("[('a', '|S4097')]", 4097, "not 1 to 4096"),
        ("'|u1'", 1, "use `transpose`"),
    ] {
        let folder = Folder::new();
        folder.save("in.npy", [descr, "False", "(1,)"], &vec![0; bytes]);
        folder.refuses("split in.npy new", cause);
    }
    let folder = Folder::new();
    folder.save("a.npy", ["[('a', '|u1')]", "False", "(1,)"], b"1");
    folder.refuses("transpose a.npy b.npy", "`split`");
    folder.refuses("split a.npy .", "is the same file as");
}

#[test]
fn join_names_what_it_cannot_take() {
    let folder = Folder::new();
    for (name, count) in [("a.npy", 2), ("b.npy", 2), ("c.npy", 3)] {
        folder.save(name, ["'|u1'", "False", &format!("({count},)")], &vec![7; count]);
    }
    folder.save("wide.npy", ["'|u1'", "False", "(2, 4096)"], &[0; 8192]);
    folder.refuses("join a.npy c.npy out.npy", "a.npy has 2 values, and c.npy has 3");
    folder.refuses("join a.npy a.npy out.npy", "a second field");
    folder.refuses("join a.npy wide.npy out.npy", "4097 bytes");
    folder.save("nested.npy", ["[('x', '|u1')]", "False", "(2,)"], b"12");
    folder.save("objects.npy", ["'|O'", "False", "(2,)"], b"pickled");
    for last in ["b.npy", "nested.npy", "objects.npy"] {
        folder.refuses(&format!("join a.npy {last}"), "may be a column");
    }
    for _ in 0..2 {
        folder.run("join a.npy nested.npy out.npy").success();
    }
    assert!(folder.read("b.npy").ends_with(&[7, 7]));
}

#[test]
fn a_failure_leaves_no_column() {
    let folder = Folder::new();
    folder.save("in.npy", ["[('a', '|u1'), ('b', '|u1'), ('c', '|u1')]", "False", "(1,)"], b"123");
    // A kernel that writes nothing is found out only after the columns have been started.
    let silent = "kernel void NAME(global uchar *a, global uchar *b, ulong c, ulong d) {}";
    let source = ["split", "join"].map(|name| silent.replace("NAME", name)).join("\n");
    fs::create_dir(folder.0.path().join("k")).unwrap();
    fs::write(folder.0.path().join("k/records_cpu.cl"), source).unwrap();
    for target in [".", "new/deeper"] {
        folder.run(&format!("split in.npy {target} --kernel cpu --kernel-dir k")).code(1);
    }
    assert_eq!(folder.list("."), ["in.npy", "k"]);
}

#[test]
fn a_folder_that_holds_other_arrays_is_refused() {
    let folder = Folder::new();
    folder.save("old.npy", ["[('a', '|u1'), ('gone', '|u1')]", "False", "(1,)"], &[1, 2]);
    folder.save("new.npy", ["[('a', '|u1')]", "False", "(1,)"], &[3]);
    folder.run("split old.npy columns").success().stderr("");
    folder.refuses("split new.npy columns", "already holds columns/a.npy");
    assert_eq!(folder.read("columns/a.npy"), array("|u1", &[1], &[1]));
    folder.refuses("split new.npy .", "old.npy");
}
