//! The installed package's maintainer, changelog and licences. `make test-package` runs lintian.

use std::fs;

use super::{CHECKOUT, unzipped};
use crate::support::*;

const DOC: &str = "/usr/share/doc/the-loop";

pub fn check(w: &World) {
    let field = |name: &str| {
        run(w.command("dpkg-query").args(["-Wf", &format!("${{{name}}}"), "the-loop"])).ok().stdout
    };
    assert_eq!(field("Maintainer"), "the-loop contributors <maintainers@the-loop.invalid>");
    let changelog = format!("-l{DOC}/changelog.Debian.gz");
    let entry = run(w.command("dpkg-parsechangelog").arg(changelog)).ok();
    assert_eq!(entry.stderr, "");
    entry.says(&format!("Version: {}", field("Version"))).says(&field("Maintainer"));

    let copyright = fs::read_to_string(format!("{DOC}/copyright")).unwrap();
    let own = fs::read_to_string(format!("{CHECKOUT}/LICENSE")).unwrap();
    let holder = own.lines().find_map(|line| line.strip_prefix("Copyright (c) ")).unwrap();
    let stanza = format!("Files: *\nCopyright: {holder}\nLicense: Expat\n Permission is hereby");
    assert!(copyright.starts_with("Format: ") && copyright.contains(&stanza), "{copyright}");

    let others = unzipped(w, &format!("{DOC}/LICENSE-THIRD-PARTY.gz")).stdout;
    let manifest = fs::read_to_string(format!("{CHECKOUT}/Cargo.toml")).unwrap();
    let direct = manifest.lines().skip_while(|line| *line != "[dependencies]").skip(1);
    let direct = direct.take_while(|line| !line.starts_with('['));
    let direct = direct.filter_map(|line| Some(line.split_once(" = ")?.0));
    let lines_of = |name: &str| others.matches(&format!("\n{name} ")).count();
    for name in direct.chain(["libsqlite3-sys", "untrusted"]) {
        assert!(lines_of(name) >= 2, "{name} is not both listed and above a text");
    }
    for name in ["proptest", "serde_derive", "cc", "windows-sys"] {
        assert_eq!(lines_of(name), 0, "{name} is not linked in");
    }
    for words in [
        "The author disclaims copyright to this source code",
        "(LICENSE-BoringSSL)",
        "the fiat-crypto authors",
        "The OpenSSL Project Authors",
        "Rust's standard library",
    ] {
        assert!(others.contains(words), "the licences lack {words:?}");
    }
}
